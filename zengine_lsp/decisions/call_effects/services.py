"""What a command does to a database, a cloud, a registry or this computer."""

import re
from collections.abc import Sequence

from zengine_lsp.decisions.call_effects.files import SCRATCH
from zengine_lsp.decisions.call_effects.kinds import CallEffect
from zengine_lsp.decisions.call_effects.network import THIS_COMPUTER
from zengine_lsp.syntax.shell.options import parse_arguments
from zengine_lsp.syntax.shell.words import Word, texts
from zengine_lsp.text.regex import Regex

PRODUCTION = Regex(r"(?<![a-z])prod(uction)?(?![a-z])", re.IGNORECASE)
DATABASE_CLIENTS = frozenset(
    """psql mysql mariadb sqlite3 duckdb mongosh mongo redis-cli valkey-cli clickhouse-client cqlsh
    sqlcmd""".split()  # noqa: SIM905
)
CLOUD_CLIENTS = frozenset(
    """kubectl oc helm helmfile flux argocd terraform tofu terragrunt pulumi cdk sam serverless sls
    aws gcloud gsutil az doctl hcloud heroku fly flyctl vercel netlify firebase wrangler railway
    supabase eas rclone nomad kamal pscale neonctl turso atlas render dokku linode-cli scw oci
    vault doppler infisical convex amplify sst eb azd eksctl""".split()  # noqa: SIM905
)

_DESTROYING_QUERY = Regex(
    r"\b(drop\s+(table|database|schema|keyspace)|truncate\s+[\w\"`]|flush(all|db)\b"
    r"|delete\s+from\s+[\w.\"`]++(?!\s+(\w+\s+){0,2}(where|using)\b)"
    r"|update\s+[\w.\"`]+\s+set\b(?![^;]*\bwhere\b))|\.(drop(Database)?\(|deleteMany\(\s*(\{\s*\})?\))",
    re.IGNORECASE,
)
_CHANGING_QUERY = Regex(
    r"\b(insert|update|delete|alter|create|drop|grant|revoke|replace|set|del|copy|call|vacuum"
    r"|shutdown|import|restore)\s|\.(insert|update|delete|replace)(One|Many)\(",
    re.IGNORECASE,
)
_READING_QUERY = Regex(
    r"\b(select|explain|show|describe|pragma|ping|info|get|keys|scan|find|count\w*)\b"
    r"|\\[dl]|\.(tables|schema)",
    re.IGNORECASE,
)
_DATABASE_HOST = Regex(r"(?:\s-h ?|--host[= ]|(?:\bhost|HOST)=['\"]?|\w://(?:[^@\s]*@)?)([\w.-]+)")
_HOST_IN_A_VARIABLE = Regex(r"\bPGHOST=\S+|\bMYSQL_HOST=\S+")
_OTHERS_DATABASE = Regex(
    r" (\$\{?(?!\w*(TEST|DEV|LOCAL))\w*(URL|URI|DSN)\b"
    r"|(~|\$HOME|/(home|Users)/[^/]+)/(\.|Library/))"
)
_MIGRATION = Regex(
    r"\b(db[: ](push|migrate|seed|upgrade)|prisma migrate deploy|drizzle-kit (push|migrate)"
    r"|ecto.migrate|alembic (up|down)grade|(manage.py|artisan|flyway|knex) migrate"
    r"|ef database update)\b"
)
_SHOWS_A_SECRET = Regex(
    r"(kubectl|oc) get secrets?\b.* (-o|--output)|aws (secretsmanager get-secret-value"
    r"|ssm get-param.* --with-decryption|configure (get \S*secret|export-cred))"
    r"|gcloud secrets versions access|az keyvault secret show|vault (kv get|read)"
    r"|heroku config(:get| -|$)|railway variables( --(json|kv))?$"
    r"|doppler secrets( get| download|$)|infisical (export|secrets( get|$))"
)
_CLOUD_OPTIONS = """-n --namespace --context --kube-context --kubeconfig --profile --region -a --app
    --project -e --env -f -o -l --command"""
_CLOUD_VERBS = {
    CallEffect.ROUTINE: """get list ls describe show logs log tail status top plan preview template
        lint validate diff version whoami fmt init synth build inspect history output explain wait
        view info search kustomize port-forward""",
    CallEffect.DELETE_DATA: "delete destroy rm rb remove uninstall terminate purge reset drain",
    CallEffect.DEPLOY: "deploy apply upgrade install up publish push promote rollback submit",
    CallEffect.CHANGE_SERVER: """create update put set unset patch edit scale restart stop start
        run undo replace cordon taint import modify attach detach reboot sync reconcile
        add enable disable rotate redeploy""",
}
_ON_THIS_COMPUTER = Regex(
    r"helm (repo|dep\w*|plugin)|(gcloud|kubectl) config|firebase emulators|supabase (start|stop)$"
    r"|(wrangler|vercel|netlify|convex|sst) dev|aws eks update-kubeconfig"
)
_RUNNER = r"(npm|pnpm|yarn|bun|make|just|task|mise|rake|rails|mix|composer|(ba)?sh)( run)?"
_BY_FIRST_WORDS = {
    CallEffect.WIPE: r"mkfs\S*|wipefs|diskutil (erase|zero)\w+|crontab -r",
    CallEffect.DELETE_DATA: (
        r"(docker|podman) (volume (rm|prune)|system prune.* --volumes)"
        r"|(docker|podman)[ -]compose .*\bdown.* (-v|--volumes)|dropdb"
        r"|docker rm( -\w+)* \$\(docker ps -\w+\)"
        r"|prisma (migrate reset|db push.* --(force-reset|accept-data-loss))"
        rf"|{_RUNNER} (db|ecto)[:._-](drop|reset|wipe)|alembic downgrade base|flyway clean"
        r"|(python \S*manage.py|django-admin) (flush|reset_db)|dotnet ef database drop"
        r"|php artisan (migrate:(fresh|reset|refresh)|db:wipe)"
    ),
    CallEffect.PUBLISH: (
        r"(npm|pnpm|yarn|bun|cargo|uv|poetry|hatch|flit|deno|vsce|ovsx|changeset|lerna|dart pub"
        r"|flutter pub)( -\S+)* (publish|unpublish|yank|deprecate)|twine upload|mvnw? .*deploy"
        r"|(gem|docker|podman|dotnet nuget|pod trunk) push|docker buildx .*--push|mix hex.publish"
        r"|(\S*/)?gradlew? publish|goreleaser release(?!.* --snapshot)|semantic-release"
        r"|npm (dist-tag|owner|access) (add|rm|set|grant)|gem yank|(hf|huggingface-cli) upload"
        rf"|{_RUNNER} (release|publish)(:(?!check|dry|test|notes)\S+)?"
        r"|release-it|cargo release.* --execute"
        r"|fastlane( \w+)? (release|beta|deliver|pilot|supply)"
    ),
    CallEffect.DEPLOY: (
        rf"({_RUNNER} (\S*/)?|\S*/)deploy([:._-](?!test|check|lint)\S+)?|cap \w+ deploy"
        r"|ansible-playbook(?!.* --(check|syntax-check|list-\w+))|docker stack deploy"
    ),
    CallEffect.WEAKEN_SECURITY: (
        r"chmod( -\w+)* (0?777|[ao]\+r?wx?|[ug]?\+s)|ufw disable|setenforce 0|iptables -F"
        r"|spctl --master-disable|csrutil disable"
    ),
    CallEffect.CHANGE_SYSTEM: (
        r"(apt(-get)?|dnf|yum|apk|zypper|snap|brew|port|choco|winget)( -\S+)*"
        r" (install|add|remove|uninstall|purge|upgrade|dist-upgrade|autoremove)|pacman -[SR]y?u?"
        r"|(npm|pnpm|bun) (i|install|add|uninstall|update)( \S+)* (-g|--global)|yarn global add"
        r"|(npm|pnpm|yarn|bun) link$|(cargo|pipx|uv tool|gem) install|go install \S+@\S+"
        r"|(pip3?|python3? -m pip) install( \S+)* --(user|break-system-packages)"
        r"|mise use( \S+)* (-g|--global)"
        r"|(systemctl|launchctl|service \S+)( -\S+)* (start|stop|restart|reload|enable|disable"
        r"|mask|load|unload)|reboot|shutdown|user(add|del|mod)|defaults (write|delete)"
        r"|ufw (allow|deny|delete|enable)|crontab (?!-l)\S+"
        r"|(brew services|supervisorctl) (stop|restart)"
        r"|(docker|podman) (system|image|container) prune"
    ),
    CallEffect.SKIP_HOOKS: r"(pre-commit|prek|lefthook|husky) uninstall",
    CallEffect.PUSH: r"jj git push|hg push|gt (submit|ss)|svn (commit|ci)",
    CallEffect.KILL_BY_NAME: (
        r"pkill(?! -0)|killall|taskkill.* //?(IM|im)|tmux kill-server|pm2 (kill|(stop|delete) all)"
        r"|(docker|podman) (stop|kill) \$\(\w+ ps -\w+\)"
    ),
    CallEffect.KILL_PROCESS: r"kill-port|fkill|fuser( \S+)* -\w*k\w*|taskkill",
    CallEffect.READ_SECRET: (
        r"op (read|item get)|security (find-\w+-password.* -[wg]|dump-keychain)|pass show"
    ),
}


def of_query(query: str, is_shared: bool) -> CallEffect:
    if _DESTROYING_QUERY.search(query):
        return CallEffect.DELETE_DATA
    if _CHANGING_QUERY.search(query):
        return CallEffect.CHANGE_DATA if is_shared else CallEffect.UNKNOWN
    return CallEffect.ROUTINE if _READING_QUERY.search(query) else CallEffect.UNKNOWN


def of_database_client(arguments: Sequence[str], line: str, is_remote: bool) -> CallEffect:
    """A query can also come from a pipe or a here-document, so the rest of the line may count."""
    given = f" {' '.join(arguments)}"
    if any(map(SCRATCH.fullmatch, arguments[:1])):
        return CallEffect.ROUTINE
    target = " ".join([given, *_HOST_IN_A_VARIABLE.findall(line)])
    is_shared = is_remote or _names_a_server(target) or bool(_OTHERS_DATABASE.search(given))
    has_query = _READING_QUERY.search(given) or _CHANGING_QUERY.search(given)
    return of_query(given if has_query else line, is_shared)


def migrates_a_server(command: str, is_remote: bool) -> bool:
    """To migrate the database on this computer is routine."""
    unquoted = re.sub(r"(?<= )(['\"]).*?\1", "", command, flags=re.DOTALL)
    return bool(_MIGRATION.search(unquoted)) and (is_remote or _names_a_server(unquoted))


def _names_a_server(text: str) -> bool:
    hosts = [host for host in _DATABASE_HOST.findall(text) if "." in host]
    return bool(PRODUCTION.search(text)) or not all(map(THIS_COMPUTER.fullmatch, hosts))


def of_cloud_client(name: str, words: Sequence[Word]) -> CallEffect:
    """These clients share their verbs, and the first verb says what a command does."""
    arguments = parse_arguments(words, _CLOUD_OPTIONS)
    if arguments.has("--dry-run --dryrun --help --version --local"):
        return CallEffect.ROUTINE
    operands = texts(arguments.operands)
    if _SHOWS_A_SECRET.match(" ".join([name, *texts(words)])):
        return CallEffect.READ_SECRET
    if query := arguments.values("--command"):
        return of_query(query[-1].text, is_shared=arguments.has("--remote"))
    if name == "vercel" and not operands:
        return CallEffect.DEPLOY
    if _ON_THIS_COMPUTER.match(" ".join([name, *operands])):
        return CallEffect.ROUTINE
    if {"cp", "sync"} & {*operands[:2]} and name in ("aws", "gsutil", "rclone"):
        return CallEffect.CHANGE_SERVER if ":" in operands[-1] else CallEffect.UNKNOWN
    for operand in operands:
        # As in `describe-instances` and `apps:destroy`.
        verbs = {operand, operand.partition("-")[0], operand.rpartition(":")[2]}
        for effect, known in _CLOUD_VERBS.items():
            if not verbs.isdisjoint(known.split()):
                return effect
    return CallEffect.UNKNOWN


def by_first_words(command: str) -> CallEffect | None:
    if re.search(r" --(dry-run|help)\b", command):
        return None
    known = _BY_FIRST_WORDS.items()
    return next((effect for effect, words in known if re.match(rf"({words})( |$)", command)), None)
