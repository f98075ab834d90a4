from django.db import models


class Order(models.Model):
    id = models.BigIntegerField(
        primary_key=True,
        editable=False,
        db_default=models.Func(function="snowflake_next", output_field=models.BigIntegerField()),
    )
    item = models.TextField()
