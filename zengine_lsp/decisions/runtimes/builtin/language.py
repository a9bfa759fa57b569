"""Tells whether a state is in another language than English, which the encoder reads best."""

import re

from zengine_lsp.decisions.questions import State

_OTHER_LETTER = re.compile(r"[^\W\d_a-zA-Z]")
_OTHER_WORD = re.compile(
    r"(?<!\S)(el|la|los|las|que|una|por|para|con|del|der|das|und|nicht|ist|ein|eine|den|bitte|ich"
    r"|le|les|est|pas|une|des|dans|pour|uma|il|che|di|het|een|niet|nie|yang)(?!\S)",
    re.IGNORECASE,
)


def is_foreign(state: State) -> bool:
    text = " ".join(state.values())
    return len(_OTHER_LETTER.findall(text)) + 2 * len(_OTHER_WORD.findall(text)) > len(text) / 80
