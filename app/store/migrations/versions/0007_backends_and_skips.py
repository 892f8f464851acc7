"""Adds each replica's connection, and the later occurrences that an entry skips."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.add_column("workers", sa.Column("backend", sa.Integer(), server_default="0", nullable=False))
    op.add_column("reminders", sa.Column("skipped", sa.Text(), server_default="", nullable=False))
