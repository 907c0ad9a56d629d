"""The job that benchmarks/improve.py gives each optimiser: ten intents of Banking77."""

import csv
import random

# They are hard to tell apart.
INTENTS = [
    "card_arrival",
    "card_delivery_estimate",
    "pending_top_up",
    "top_up_failed",
    "top_up_reverted",
    "pending_transfer",
    "failed_transfer",
    "declined_transfer",
    "transfer_not_received_by_recipient",
    "balance_not_updated_after_bank_transfer",
]
PROMPT = (
    f"Classify the user's message into one of these intents: {', '.join(INTENTS)}. "
    "Output only the intent name, nothing else."
)
ROWS_OF_AN_INTENT = 20
MODEL_CALLS = 450
ANSWER_TOKENS = 30


def sample(banking_data, part):
    """The same 200 rows of the set's `train` or `test` file each time, as (text, intent)."""
    with (banking_data / f"{part}.csv").open(newline="", encoding="utf-8") as file:
        rows = [(row["text"].strip(), row["category"]) for row in csv.DictReader(file)]
    draw, chosen = random.Random(0), []
    for intent in INTENTS:
        of_intent = [row for row in rows if row[1] == intent]
        drawn = draw.sample(of_intent, ROWS_OF_AN_INTENT)
        # The drawn half of the test rows had a say in the design of `improve`, so it is left out.
        chosen += drawn if part == "train" else [row for row in of_intent if row not in drawn]
    draw.shuffle(chosen)
    return chosen
