"""Migrates the manual's model, saves orders in each way, and prints the IDs that Django holds."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import django
from django.conf import settings
from django.core.management import call_command

settings.configure(
    DATABASES={"default": {"ENGINE": "django.db.backends.postgresql", "NAME": "postgres"}},
    INSTALLED_APPS=["shop"],
    MIGRATION_MODULES={"shop": "shop_migrations"},
)
django.setup()

# The default must survive being written to a migration, which is kept out of the source tree.
with TemporaryDirectory() as folder:
    package = Path(folder, "shop_migrations")
    package.mkdir()
    (package / "__init__.py").touch()
    sys.path.append(folder)
    call_command("makemigrations", "shop", verbosity=0)
    call_command("migrate", verbosity=0)
    call_command("makemigrations", check=True, verbosity=0)

from shop.models import Order

saved = Order(item="tea")
saved.save()
created = Order.objects.create(item="milk")
batch = Order.objects.bulk_create([Order(item="rice"), Order(item="salt")])
assert not isinstance(batch[0].id, int), "the manual says that bulk_create does not set id"
for order in [saved, created, *Order.objects.filter(item__in=["rice", "salt"]).order_by("id")]:
    assert Order.objects.get(id=order.id).item == order.item
    print(order.id)
