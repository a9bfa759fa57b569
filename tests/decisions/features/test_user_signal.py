import pytest

from tests.support.model_server import say


@pytest.mark.parametrize(
    ("mode", "is_noted", "traced"), [("on", True, 1), ("shadow", False, 1), ("off", False, 0)]
)
async def test_a_correction_brings_a_note_but_never_on_a_first_message(
    decide, mode, is_noted, traced
):
    script = say("I looked. I renamed the class."), say("Sorry.")
    chat = await decide(*script, features={"user_signal": mode}, answers={"correction": "yes"})
    await chat.run("No, rename the function")
    await chat.run("No, I said the function")
    first, second = chat.model.requests
    assert "Restate your plan" not in first.text
    assert ("Restate your plan" in second.last) == is_noted
    assert len([each for each in await chat.traced() if each.advice]) == traced
    asked = {"text": "No, I said the function", "agent_last": "I renamed the class."}
    assert chat.decisions.states("correction") == [asked] * traced
