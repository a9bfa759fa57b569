"""Ten chats at once, in one server."""

import threading

from tests.support.model_server import reply, say
from tests.support.watching import PATIENCE, bash, plan, write

CHATS = range(10)


def test_ten_chats_run_together_and_each_rewinds_only_its_own_edit(launch, project):
    all_asking = threading.Barrier(len(CHATS), timeout=PATIENCE)

    def answer(request):
        name = request.history.turns[0].text.split()[-1]
        if request.results:
            return say(f"Wrote {name}.")
        all_asking.wait()
        return reply(plan("Write", "Bash"), write(name, name), bash(f"sh -c 'cat {name}'"))

    client, chats = launch(fallback=answer), []
    for number in CHATS:
        client.open()
        chats.append(client.chat)
        client.request("zengine/chat/submit", client.chat | {"text": f"Write file{number}"})
    while sum(event["type"] == "turnFinished" for event in client.events) < len(CHATS):
        client.receive(type="turnFinished")

    for number, chat in enumerate(chats):
        events = [event for event in client.events if event["chatId"] == chat["chatId"]]
        assert [event["seq"] for event in events] == sorted({event["seq"] for event in events})
        (finished,) = (event for event in events if event["type"] == "turnFinished")
        assert finished["outcome"] == "completed"
        *_, command, said, _ = client.request("zengine/chat/open", chat)["result"]["snapshot"][
            "items"
        ]
        assert (command["text"].strip(), said["text"]) == (f"file{number}", f"Wrote file{number}.")
        client.request(
            "zengine/chat/rewind", chat | {"turnId": finished["turnId"], "scope": "code"}
        )
        left = sorted(path.name for path in project.iterdir())
        assert left == [f"file{later}" for later in CHATS[number + 1 :]]
    assert client.model.rejections == []
