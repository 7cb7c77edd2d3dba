"""The one question that proves a backend to answer, at start-up and after a failure."""

from gateway.core.decision import Decision, Item, Option, Question, ScoringConfig

_IS_IT_BLUE = Question("noul", "Is it blue?", (Option("yes"), Option("no")))
CANARY = Decision("The sky is blue.", (Item("canary", _IS_IT_BLUE, scoring=ScoringConfig()),))
CANARY_SECONDS = 120.0
