from sqlalchemy import BigInteger, create_engine, text
from sqlalchemy.orm import DeclarativeBase, Mapped, Session, mapped_column


class Base(DeclarativeBase):
    pass


class Order(Base):
    __tablename__ = "orders"
    id: Mapped[int] = mapped_column(
        BigInteger, primary_key=True, server_default=text("snowflake_next()")
    )
    item: Mapped[str]


engine = create_engine("postgresql+psycopg://")
Base.metadata.create_all(engine)
with Session(engine) as session, session.begin():
    order = Order(item="tea")
    session.add(order)
    session.flush()
    print(order.id)
