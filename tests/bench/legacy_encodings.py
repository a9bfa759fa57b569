"""How often a file in a legacy encoding is misread, and how often that goes unsaid.

    python -m tests.bench.legacy_encodings /usr/share/locale [SEED]

The files are made of real translations: those in the gettext catalogues under the given folder.
"""

import gettext
import random
import sys
from collections import Counter
from contextlib import suppress
from pathlib import Path

from zengine_lsp.text.encodings import decode

LANGUAGES = {
    "cp1250": "pl cs hu hr sk",
    "cp1251": "ru uk",
    "cp1252": "de fr es pt it sv da fi nl",
    "cp1253": "el",
    "cp1254": "tr",
    "cp1255": "he",
    "cp1256": "ar",
    "cp1257": "lt lv",
    "cp850": "de fr es",
    "cp852": "pl cs",
    "cp866": "ru",
    "cp874": "th",
    "cp932": "ja",
    "cp949": "ko",
    "cp950": "zh_TW zh_Hant",
    "euc_jp": "ja",
    "gbk": "zh_CN zh_Hans",
    "iso8859-2": "pl cs",
    "iso8859-5": "ru",
    "mac-cyrillic": "ru",
    "mac-roman": "de fr",
    "cp737": "el",
    "cp857": "tr",
    "cp437": "de",
    "mac-greek": "el",
    "mac-latin2": "cs",
    "koi8-r": "ru",
    "koi8-u": "uk",
    "cp1125": "uk",
    "iso8859-16": "ro",
    "iso8859-4": "lt",
    "iso8859-3": "eo",
    "cp1258": "vi",
    "iso8859-9": "tr",
    "iso8859-7": "el",
    "cp720": "ar",
    "kz1048": "kk",
}
WORD, SENTENCE = range(13), range(19, 90)
SHAPES = {"one word": (WORD, 1)} | {f"{count} sentences": (SENTENCE, count) for count in (1, 3, 10)}
FILES_EACH = 40


def translations(folder, language, codec):
    found = set()
    for path in folder.rglob(f"{language}/LC_MESSAGES/*.mo"):
        with path.open("rb") as file, suppress(ValueError, IndexError):
            found.update(gettext.GNUTranslations(file)._catalog.values())
    plain = (it for it in found if it.isprintable() and not it.isascii() and "%" not in it)
    return sorted(it for it in plain if it.encode(codec, "replace").decode(codec) == it)


def main(folder, seed=""):
    counts = {shape: Counter() for shape in SHAPES}
    pairs = ((name, codec) for codec, names in LANGUAGES.items() for name in names.split())
    for language, codec in pairs:
        texts = translations(folder, language, codec)
        chance = random.Random(seed + language + codec)
        for shape, (sizes, count) in SHAPES.items():
            pool = [each for each in texts if len(each.encode(codec)) in sizes]
            for _ in range(FILES_EACH if len(pool) >= count else 0):
                text = "# Rules\n\n" + "".join(f"- {it}\n" for it in chance.sample(pool, count))
                read, encoding = decode(text.encode(codec))
                outcome = "right" if read == text else "misread"
                counts[shape][f"{outcome} {'with' if encoding.doubt else 'without'} notice"] += 1
                if read != text and not encoding.doubt:
                    print(f"{codec} as {encoding.codec}: {text!r}")
    for shape, outcomes in counts.items():
        print(f"{shape}, {outcomes.total()} files: {dict(sorted(outcomes.items()))}")


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
