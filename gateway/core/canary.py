"""The read that ends every start-up. It proves the whole path, and says nothing of the model's quality."""

from gateway.core.decision import Decision, Item, Option, Question, ScoringConfig

_QUESTION = Question("noul", "Is it blue?", (Option("yes"), Option("no")))

CANARY = Decision("The sky is blue.", (Item("canary", _QUESTION, scoring=ScoringConfig()),))
