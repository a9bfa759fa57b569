"""`python -m scripts.generate`: bring every generated file up to date."""

from scripts.generate.outputs import REPOSITORY, generated_files

for path, text in generated_files().items():
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8", newline="\n")
    print(path.relative_to(REPOSITORY))
