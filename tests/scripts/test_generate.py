"""The clients' types and the reference say what `zengine_lsp.protocol` says."""

from scripts.generate.outputs import generated_files
from scripts.generate.reader import read_protocol


def field(record_name, field_name):
    record = next(record for record in read_protocol().records if record.name == record_name)
    return next(field for field in record.fields if field.name == field_name)


def test_generated_files_have_not_drifted():
    stale = [
        path.name
        for path, text in generated_files().items()
        if path.read_text(encoding="utf-8") != text
    ]
    assert not stale, "Run `python -m scripts.generate`."


def test_a_default_may_be_left_out_only_by_the_client():
    assert field("Submit", "attachments").optional
    assert not field("UserItem", "attachments").optional


def test_a_tag_is_never_optional():
    assert not field("FileAttachment", "type").optional


def test_an_inherited_field_keeps_its_docstring():
    assert field("ToolItem", "actions").description.startswith("Buttons on the item.")
