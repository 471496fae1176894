"""The `[events]` table."""

from pydantic import BaseModel, ConfigDict


class EventSettings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    def basket_topics(self, transactions_topic: str) -> list[str]:
        return [transactions_topic]

    def taxonomy_topics(self, taxonomy_topic: str) -> list[str]:
        return [taxonomy_topic]
