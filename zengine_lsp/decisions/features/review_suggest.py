"""Offers a review when a turn has changed files in which a mistake is costly."""

from zengine_lsp.decisions.feature import DecisionModel, Feature, at
from zengine_lsp.decisions.questions import SENSITIVE_FILE
from zengine_lsp.decisions.seams.offers import Offer
from zengine_lsp.decisions.seams.turn_end import STOP, ChangedFile, StopOffer, TurnStop
from zengine_lsp.text.regex import Regex

_MOST_ASKED = 8
_MOST_FILES = 20
_DELETED = "files deleted by a command"
_SENSITIVE = "sensitive code"
_WORD_START = Regex(r"(?<=[a-z0-9])(?=[A-Z][a-z])")
_HARMLESS = Regex(
    r"(?:^|[/_.-])(?:tests?|specs?|docs?|fixtures?|mocks?|stories|__pycache__)(?:[/_.-]|$)"
    r"|\.(?:md|rst|txt|s?css|less|svg|png|jpe?g|snap|log|tmp|pyc)$"
)
_RULES = {
    "authentication code": Regex(
        r"(?:^|[/_.-])(?:o?auth[nz2]?|authenticat[a-z]+|authori[sz][a-z]+|log_?in|sign_?in|"
        r"passwords?|jwt|sso|saml|oidc|rbac)(?:[/_.-]|$)"
    ),
    "database migrations": Regex(r"(?:^|/)(?:migrations?|migrate|alembic|flyway|liquibase)/"),
    "CI configuration": Regex(
        r"(?:^|/)(?:\.github/(?:workflows|actions)/|\.circleci/|\.buildkite/|\.ci/|jenkinsfile|"
        r"\.(?:gitlab-ci|travis|drone)\.ya?ml|(?:azure|bitbucket)-pipelines\.ya?ml)"
    ),
}
_LOOKS_SENSITIVE = Regex(
    r"secur|secret|credential|token|crypt|cipher|hash|cert|tls|ssl|key|permission|acl|"
    r"role|polic|access|admin|csrf|cors|sanit|pay|bill|invoice|checkout|charge|refund|wallet|"
    r"ledger|stripe|subscription|gdpr|privacy|pii|consent|\.sql|deploy|docker|helm|k8s|"
    r"kube|terraform|\.tf|nginx|firewall|iam|prod|infra|\.env|webhook|"
    r"schema\.(?:rb|prisma)|sessions?[/_.-]?(?:store|cookie|manager|service)"
)


class ReviewSuggest(Feature):
    @at(STOP)
    async def look_over(self, view: TurnStop, oracle: DecisionModel) -> StopOffer | None:
        if self.memory.get("dismissed"):
            return None
        suggested = self.memory.get("suggested") or []
        files = [each for each in view.files if each.name not in suggested]
        found = {each: kind for each in files if (kind := _kind_by_rule(each)) is not None}
        unclear = [each for each in files if each not in found and _is_worth_asking(each)]
        unclear = unclear[:_MOST_ASKED]
        answers = await oracle.ask_each(SENSITIVE_FILE, [{"path": each.name} for each in unclear])
        for each, answer in zip(unclear, answers, strict=True):
            if answer.is_yes:
                found[each] = _SENSITIVE
        own_kinds = self.memory.get("kinds") or []
        # A deletion may be a loss, so it has no quiet week.
        quiet = view.unused_offers - {_DELETED, *own_kinds}
        found = {each: kind for each, kind in found.items() if kind not in quiet}
        if not found:
            return None
        self.memory.keep("suggested", [*suggested, *(each.name for each in found)])
        offered = tuple(dict.fromkeys(found.values()))
        self.memory.keep("kinds", [*dict.fromkeys([*own_kinds, *offered])])
        *others, last = offered
        kinds = f"{', '.join(others)} and {last}" if others else last
        shown = list(found)[:_MOST_FILES]
        offer = Offer(
            f"These changes touch {kinds}. Run a review?",
            (("review", "Run review"), ("dismiss", "Not now")),
            text=", ".join(each.name for each in shown),
            files=tuple(each.path for each in shown),
            is_important=_DELETED in offered,
        )
        return StopOffer(summary=f"offer a review of {kinds}", offer=offer, kinds=offered)

    def clicked(self, action: str) -> None:
        if action == "dismiss":
            self.memory.keep("dismissed", True)


def _kind_by_rule(file: ChangedFile) -> str | None:
    if file.is_deleted:
        return _DELETED
    name = _spelled_apart(file)
    if _HARMLESS.search(name) and not _RULES["CI configuration"].search(name):
        return None
    return next((kind for kind, rule in _RULES.items() if rule.search(name)), None)


def _is_worth_asking(file: ChangedFile) -> bool:
    name = _spelled_apart(file)
    return _LOOKS_SENSITIVE.search(name) is not None and not _HARMLESS.search(name)


def _spelled_apart(file: ChangedFile) -> str:
    return _WORD_START.sub("_", file.name.replace("\\", "/")).lower()
