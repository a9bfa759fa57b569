"""What is classed as read-only is run by a real bash, in a real repository."""

import subprocess

import pytest

from zengine_lsp.syntax.shell.effects import is_read_only

READS = r"""
ls
ls -la src 2>/dev/null
cat README.md src/*.py | wc -l
head -n 5 src/app.py; tail -20 README.md
sed -n 1,40p src/app.py
sed -n '/^def /,/^$/p;$=' src/app.py
sed -E -e 's/[a-z]+/x/g' -e '2{p;q}' README.md
nl -ba src/app.py | sed -n '1,5p'
awk -F: 'NR>=1 && NR<5 {print $1}' README.md
grep -rn "te\(x\)t$" --include=*.py . 2>&1 | head
grep -A 3 -E 'a|b' README.md || echo "none: $?"
rg -n -g '*.py' 'def \w+' src
find . -type f \( -name '*.py' -o -name "*.md" \) -not -path './.git/*' | sort -u
find src -name '*.py' -exec grep -l text {} +
cd src && ls && cat ../README.md
(cd src; pwd) && ls {src,secrets}
cut -d: -f1 README.md | sort -rn | uniq -c | tr a-z A-Z
diff -u src/app.py src/b.py
diff <(sort README.md) <(sort src/b.py)
jq -r '.name' README.md
stat -c %s README.md; file README.md; du -sh .; tree -L 2
test -f README.md && echo yes
[ -d src ] && [[ -f README.md && 1 -lt 2 ]] && echo "$HOME" ${USER:-nobody} $((1 + 2))
if grep -q text README.md; then echo found; else echo missing >&2; fi
for word in a b; do echo "$word"; done
printf '%s\n' "héllo → 世界" ünï
python --version && which python && command -v git
date +%F; uname -a; whoami
set -euo pipefail; export NO_COLOR=1; LC_ALL=C sort README.md
timeout 5 cat README.md &> /dev/null
bash -c 'ls | wc -l'
cat <<< text
git status --short --branch
git diff && git diff --cached --stat && git diff HEAD -- src
git --no-pager log --oneline -n 5 --format='%h %s' --graph
git log -p -S text --follow -- src/app.py
git show HEAD:src/app.py && git show --stat HEAD@{0}
git blame -L 1,1 src/app.py
git -C src ls-files --others --exclude-standard
git branch -a -vv; git branch --show-current; git tag -l 'v*'; git remote -v; git stash list
git rev-parse --show-toplevel; git grep -n text; git config user.name; git reflog -3
echo "on $(git branch --show-current)"
""".strip().split("\n")
READS += ["ls \\\n  -l \\\n  src", "ls &&\n  pwd # where\n\nls", "cat <<EOF\n$HOME é\nEOF\nls"]

CHANGES = r"""
sed -i s/a/b/ README.md
sed -ni p README.md
sed --in-pl s/a/b/ README.md
sed -n 'w out' README.md
sed 's/a/b/w out' README.md
sed 's/.*/touch out/e' README.md
sed '1e touch out' README.md
sed -n -e p -e 'W out' README.md
sed 's/[/]/p;s/w out/' README.md
sed -f script README.md
awk '{print > "out"}' README.md
awk '{print | "sh"}' README.md
awk 'BEGIN {system("touch out")}'
awk 'BEGIN {"touch out" | getline}'
awk -f script README.md
sort -o out README.md
sort -uoout README.md
sort --out=out README.md
sort --compress-program=./x README.md
sort $options README.md
uniq README.md out
xxd README.md out
tree -o out
tree -Lo 2 out
find . -delete
find . -fprint out
find . -exec touch {} +
find . $action
rg --pre ./x text
fd -x touch
git -c core.pager=./x log
git diff --output=out
git log --outp out
git diff --ext-diff
git grep -O./x text
git branch new
git branch -D main
git tag v1
git stash
git remote add a b
git remote -v add a b
git reflog expire --all
git config user.name a
git checkout .
GIT_EXTERNAL_DIFF=./x git diff
ls > out
ls >& out
ls 2>> out
echo x 1<README.md >/dev/stdout
cat <> out
[ a > out ]
ls | tee out
./ls
date -s now
printf -v PATH x
test -v 'a[$(touch out)]'
x='a[$(touch out)]'; echo $((x))
x='a[$(touch out)]'; [[ x -eq 1 ]]
x='a[$(touch out)]'; echo ${y:x} ${!x} ${x@P}
x='a[$(touch out)]'; y=([x]=1)
x='-v a[$(touch${IFS}out)]'; [ $x ]
sh -c 'ls &>/dev/null touch out'
env -S 'touch out'
env
time -o out ls
ls() { touch out; }; ls
python -c 'print(1)'
python --version x.py
""".strip().split("\n")


def snapshot(root):
    """`git status` refreshes the timestamps in the index, so its entries stand in for it."""
    files = (path for path in root.rglob("*") if path != root / ".git/index")
    staged = subprocess.run(["git", "ls-files", "-s"], cwd=root, capture_output=True, check=True)
    return staged.stdout, {
        path: (path.stat().st_mode, path.is_file() and path.read_bytes()) for path in files
    }


def test_everyday_reads_run_unasked_and_change_nothing(gate):
    (gate.root / ".git/config").unlink()
    setup = "git init -q && git add . && git -c user.name=a -c user.email=a@b.test commit -qm one"
    subprocess.run(["bash", "-c", f"{setup} && echo more >> src/b.py"], cwd=gate.root, check=True)
    before = snapshot(gate.root)
    for line in READS:
        assert is_read_only(line), line
        assert gate.level(line, "plan") == "allow", line
        subprocess.run(
            ["bash", "-c", line], cwd=gate.root, stdin=subprocess.DEVNULL, capture_output=True
        )
        assert snapshot(gate.root) == before, line


@pytest.mark.parametrize("line", CHANGES)
def test_a_reading_program_with_a_way_to_write_is_a_change(gate, line):
    assert not is_read_only(line)
    assert gate.level(line, "plan") == "deny"
