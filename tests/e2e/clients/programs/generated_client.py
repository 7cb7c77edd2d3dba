"""Type-checked and run against the generated package."""

import os
from typing import assert_never, assert_type

from systemone_gateway_client import AuthenticatedClient, models
from systemone_gateway_client.api.decide import decide, decide_score
from systemone_gateway_client.api.openai import create_decision
from systemone_gateway_client.api.service import list_models

client = AuthenticatedClient(
    os.environ["GATEWAY_URL"], os.environ["API_KEY"], raise_on_unexpected_status=True
)


def kind_of(answer: models.ChoiceAnswer | models.NoulAnswer | models.ScoreAnswer | models.TagsAnswer) -> str:
    match answer:
        case models.ChoiceAnswer():
            assert assert_type(answer.probabilities[answer.choice], float) >= 0.5
            return "choice"
        case models.NoulAnswer():
            assert 0 < assert_type(answer.noul, float) < 1
            return "noul"
        case models.ScoreAnswer():
            assert answer.legend.to_dict() == {"0": "calm", "1": {"label": "angry"}}
            assert assert_type(answer.score, float) == answer.probabilities["1"]
            return "score"
        case models.TagsAnswer():
            assert assert_type(answer.tags, list[str]) == ["price"] * (answer.probabilities["price"] > 0.5)
            return "tags"
        case _:
            assert_never(answer)


questions = models.Questions()
questions["team"] = models.ChoiceQuestion(
    models.ChoiceCriteria.from_dict({"billing": "Charges", "other": None})
)
questions["refund"] = models.NoulQuestion(criteria=models.NoulCriteria(true_="A refund is due."))
questions["mood"] = models.ScoreQuestion(["calm", models.JsonObject.from_dict({"label": "angry"})])
questions["topics"] = models.TagsQuestion(models.ChoiceCriteria.from_dict({"price": None}))
state = models.JsonObject.from_dict({"message": "I was charged twice."})
request = models.SystemOneRequest(state, questions, read=models.ReadMethod.LABEL, show_prompts=True)

reply = decide.sync(client=client, body=request)
assert isinstance(reply, models.SystemOneResponse), reply
assert [kind_of(reply.answers[key]) for key in questions.additional_keys] == [
    "choice",
    "noul",
    "score",
    "tags",
]
assert isinstance(reply.x_diagnostics, models.Diagnostics)
assert "charged twice" in str(reply.x_diagnostics.questions["team"].prompt)

alone = decide_score.sync(client=client, body=models.ScoreRequest("Hello.", ["calm", "angry"]))
assert isinstance(alone, models.ScoreResponse), alone

asked = models.DecisionsRequest(
    "I was charged twice.",
    [
        models.PredicateDecisionQuestion("Is a refund due?"),
        models.ChoiceDecisionQuestion("Which?", [models.DecisionChoice(True), models.DecisionChoice("true")]),
        models.ScoreDecisionQuestion(
            "How upset?", [models.DecisionLevel("low"), models.DecisionLevel("high")]
        ),
    ],
)
decided = create_decision.sync(client=client, body=asked)
assert isinstance(decided, models.DecisionsResponse), decided
predicate, choice, score = decided.answers
assert isinstance(predicate, models.PredicateDecisionAnswer) and isinstance(score, models.ScoreDecisionAnswer)
assert isinstance(choice, models.ChoiceDecisionAnswer)
assert [one.value for one in choice.probabilities] == [True, "true"]

listed = list_models.sync(client=client)
assert isinstance(listed, models.ModelList) and listed.models[0].name == reply.model

invalid = decide.sync(client=client, body=models.SystemOneRequest("", models.Questions()))
assert isinstance(invalid, models.ValidationErrorResponse) and invalid.detail[0].loc == ["body", "questions"]
invalid_too = create_decision.sync(client=client, body=models.DecisionsRequest("", []))
assert isinstance(invalid_too, models.ValidationErrorResponse), invalid_too
refused = decide.sync(client=AuthenticatedClient(os.environ["GATEWAY_URL"], "wrong"), body=request)
assert isinstance(refused, models.ErrorResponse) and refused.detail.error_type == "authentication_error"
print("checked")
