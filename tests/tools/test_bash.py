from tests.support.buffer_editor import BufferEditor


async def test_a_failing_command_is_a_result(call):
    output = await call("Bash", command="echo red; exit 1")
    assert (output.text, output.summary) == ("red\n[Exit code 1.]", "exit 1")
    assert call.live == ["red\n"]


async def test_a_timeout_is_in_milliseconds_and_says_how_to_raise_it(call):
    output = await call("Bash", command="sleep 300", timeout=50)
    assert output.summary == "timed out" and "after 50 ms" in output.text


async def test_the_model_and_the_gate_both_follow_the_folder(call, project):
    output = await call("Bash", command="mkdir sub && cd sub")
    assert f"next command starts in {project}/sub" in output.text
    assert [use.real for use in call.access("Bash", command="echo > a").writes] == [
        project / "sub/a"
    ]
    (project / "sub").rmdir()
    assert f"is gone, so the command ran in {project}." in (await call("Bash", command=":")).text


async def test_the_model_hears_that_survivors_were_ended(call):
    assert "Ended 1 process" in (await call("Bash", command="sleep 300 &")).text


async def test_the_model_hears_of_text_that_commands_do_not_see(call, project):
    editor = call.attach(BufferEditor())
    editor.buffers.opened(project / "a.py", "typed\n", 1)
    editor.buffers.opened(project.parent / "elsewhere", "typed\n", 1)
    assert "unsaved text of a.py." in (await call("Bash", command="true")).text
