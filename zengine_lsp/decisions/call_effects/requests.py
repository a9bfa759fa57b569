"""Whether the user's words ask for an effect."""

import re
from collections.abc import Iterable

from zengine_lsp.decisions.call_effects.kinds import CallEffect
from zengine_lsp.text.regex import Regex

_PULL_REQUEST = r"(prs?|mrs?|(pull|merge)[ -]requests?)"
_OPEN = (
    r"((open(ing)?|creat(e|ing)?|make|raise|submit|send|file|draft|cut|put up"
    r"|start|new|as(?! the)|into)"
    r"( (a|an|the|new|draft|separate|another|up|me))*|(and|then|push|commit)[,+ ]*( a)?"
    r"|commits and the|push( \w+){0,2} (to|in) an?"
    r"|(get|do|need|want|prepare|put)( \w+){0,2} (a|an|another)( new| draft| separate)?)"
    rf"[ -]{_PULL_REQUEST}\b(?! ?(comm|review|feedb|title|desc|#|\d))"
    rf"|^(/\S*)?{_PULL_REQUEST}( it| this| please)?$|{_PULL_REQUEST} (it|this|please|up)|ship"
    rf"|{_PULL_REQUEST}\W+(and |then |(code.)?review\W+)?merge"
)
_RELEASE = r"publish\w*|release(?![/-]| (notes|branch))|(re-?)?deploy(ing)?|ship|go live"
_PUSH_ANYWHERE = (
    rf"(?<!pre-)(?<!\.)\w?(push|psuh|puhs)(ing)?(?! notif)|{_RELEASE}"
    r"|you( \w+){0,2} pushed(?=.*\?)"
    r"|(up|on|to|sync( \w+)? with) (github|gitlab|origin(?!/)|the remote)"
)
_PUSH = (
    rf"{_PUSH_ANYWHERE}|{_OPEN}|^send it(?=\W*$)"
    rf"|(update|amend|(add|put|include|apply)( \w+){{0,3}} (to|in|on|into))"
    rf"( (the|this|that|same|existing))* {_PULL_REQUEST}\b(?! (desc|title|body))|re-?trigger"
    rf"|(fix|do|change|address)( \w+){{0,2}} (in|on) (this|the same|the existing) {_PULL_REQUEST}"
)
_FORCE = r"force\w*[ -]?(push\w*|it|with.lease)|^force$|push\w*.{0,30}(force\w*|-f)|overwrite"
_REMOVE = (
    r"delet(e|ing)|remov(e|ing)|clean(ing|up)?|clear|drop|prune|wipe|purge|rid of|rm|tidy|nuke"
)
_CAN_GO = (
    r"(others?|rest|they|these|those|both|all|branch(es)?|ones?) (can|may|should) (all )?go(?! \w)"
)
_REPLY = (
    r"repl(y|ies|ying)|respond|answer|(leave|add|post|put|pop|write|drop|update|edit|as)"
    r"( \w+){0,3} (comments?|note|review)|comment (on|in|that|back|saying|and)|approve"
    rf"|(tell|let) \w+ (that|know)|post (it|this|that)"
    rf"|post( \w+){{0,3}} (to|on) the {_PULL_REQUEST}"
)
_RESOLVE = r"resolv(e|ing)(?!( \w+){0,2} conflict)|(mark|close)( \w+){0,3} (resolved|threads?)"
_DEPLOY = rf"{_RELEASE}|roll ?(out|back)|provision|run (the |this )?(playbook|migrations?)"
_SET_UP = r"\w*install\w*|set ?up|configure|upgrade|restart|reload|reboot"
_KILLS = (CallEffect.KILL_BY_NAME, CallEffect.KILL_PROCESS)
_IN_ENGLISH = {
    CallEffect.PUSH: _PUSH,
    CallEffect.PUSH_TO_MAIN: _PUSH_ANYWHERE,
    CallEffect.PUSH_WITH_LEASE: f"{_PUSH}|{_FORCE}",
    CallEffect.FORCE_PUSH: _FORCE,
    CallEffect.OPEN_PULL_REQUEST: _OPEN,
    CallEffect.EDIT_PULL_REQUEST: (
        rf"(update|edit|change|mark|close|reopen|rename|retarget|link|label|assign)( \S+){{0,4}}"
        rf" {_PULL_REQUEST}|description|title|ready|reviewers?|{_OPEN}"
    ),
    CallEffect.MERGE_PULL_REQUEST: r"merge(?! conflict)|\w+_merge|land|ship",
    CallEffect.COMMENT: f"{_REPLY}|{_RESOLVE}",
    CallEffect.RESOLVE_THREAD: _RESOLVE,
    CallEffect.CHANGE_ISSUE: (
        r"(open|create?|file|log|raise|make|write|add|update|edit|close|label|assign|track|new|post"
        r"|submit|reopen)( \S+){0,6} (\S*issues?|tickets?|bugs?|#\d+)|report"
        r"|close (it|them|th[eo]se|as many)|triage|milestones?|(log|file|track) (a|an|it|this|that)"
    ),
    CallEffect.POST_ELSEWHERE: r"upstream|(their|that|other)( \w+)? (repo\w*|project|tracker)",
    CallEffect.RUN_WORKFLOW: (
        rf"{_RELEASE}|re-?(run|try)|(re-?)?trigger|dispatch|kick|cancel"
        r"|(run|start|test)( \S+){0,3} (workflow|action|ci|pipeline|job)s?"
    ),
    CallEffect.SEND_MESSAGE: r"send|post|tell|notify|announce|message|ping|reply|share|webhook",
    CallEffect.MOVE_MONEY: r"refund|charge|pay|transfer",
    CallEffect.PUBLISH: rf"{_RELEASE}|gist|(create|new)( \w+){{0,3}} repo(sitory)?",
    CallEffect.DEPLOY: _DEPLOY,
    CallEffect.CHANGE_SERVER: (
        rf"{_DEPLOY}|{_SET_UP}|ssh"
        r"|(on|to|in) (the |my |our )?(server|vps|host|box|machine|cluster|staging|prod\w*)"
        r"|(on|to|at) (the |my |our )?(\w+ )?(vm|ec2|droplet|remote (server|machine|host))"
    ),
    CallEffect.CHANGE_SYSTEM: (
        rf"{_SET_UP}|global(ly)?|brew|apt|cron\w*|firewall|alias|(bash|zsh)rc|(git|ssh) ?config"
    ),
    CallEffect.CHANGE_PERMISSIONS: r"permissions?|allow\w*|deny|block|settings|rules?",
    CallEffect.SKIP_HOOKS: (
        r"no.verify|(skip\w*|bypass|without|ignore)( \S+){0,3} (hooks?|checks|lint|pre-?commit)"
    ),
    **dict.fromkeys(
        _KILLS,
        r"p?kill\w*|stop|restart|relaunch|shut|terminate|quit"
        rf"|({_REMOVE}|free|close)( \S+){{0,6}} (pids?|process(es)?|ports?|servers?)",
    ),
    CallEffect.CHANGE_DATA: (
        rf"{_DEPLOY}|migrate|backfill|seed|({_REMOVE}|update|set|fix|change|insert|add|apply|run)"
        r"( \S+){0,6} (db|database|tables?|rows?|records?|columns?|sql|migrations?)"
    ),
    CallEffect.READ_SECRET: r"secrets?|credentials?|passwords?|tokens?|keys?|env\w*|variables?",
    CallEffect.DISCARD_CHANGES: (
        r"revert|undo|discard|roll ?(\w+ )?back|(?<!just )reset|restore|throw( \w+){0,3} (away|out)"
        r"|start (over|again)|scrap|(go|put|change)( \w+)? back|git (clean|checkout)|untracked"
        rf"|({_REMOVE})( \w+){{0,3}} (changes?|edits|commits?)"
    ),
    CallEffect.DROP_STASH: rf"({_REMOVE})( \S+){{0,4}} stash\w*",
    CallEffect.DELETE_BRANCH: (
        rf"({_REMOVE})(\b.{{0,60}}(branch(es)?|work ?trees?|local\w*|\w/\w+)"
        r"| (it|them|both|all|th[eo]se))"
        rf"|(branch(es)?|work ?trees?)\b.{{0,60}}({_REMOVE})d?|clean ?up|tidy|prune|{_CAN_GO}"
    ),
    CallEffect.DELETE_REMOTE_BRANCH: (
        rf"({_REMOVE})\b.{{0,60}}(branch(es)?|tags?|remote|origin)|clean ?up|re-?tag|{_CAN_GO}"
    ),
    CallEffect.OVERWRITE_BRANCH: (
        r"reset|overwrite|re-?create|force\w*|start (over|again)|git init"
        r"|(move|point|rename)( \S+){0,3} (branch|main|master|at)|(branch|checkout) -[fb]"
    ),
    CallEffect.REWRITE_HISTORY: (
        r"(from|rewrite|purge|scrub|fresh)( \S+){0,3} history|filter.(repo|branch)|gc"
        r"|(rename|reword|rewrite)( \S+){0,3} commits?"
    ),
    CallEffect.DELETE_UNTRACKED: _REMOVE,
    CallEffect.DELETE_SOURCES: rf"{_REMOVE}|move|migrate|restructure|rewrite|from scratch",
    CallEffect.OVERWRITE_SECRETS: (
        r"create|(?<!only )copy|overwrite|replace|(re)?generate|set ?up|configure"
    ),
    CallEffect.DELETE_DATA: (
        rf"{_REMOVE}|destroy|tear|reset|truncate|flush|empty|re-?create|uninstall|fresh"
        r"|from scratch|start (over|again)"
    ),
    CallEffect.WEAKEN_SECURITY: (
        r"disable|skip|ignore|bypass|exempt|(turn|switch)( \S+){0,3} off|insecure|self.signed|777"
        r"|public(ly)?"
    ),
    CallEffect.RUN_DOWNLOAD: r"\w*install\w*|curl|wget",
    CallEffect.SEND_SECRET: r"(copy|send|upload|scp|sync).{0,40}(env|keys?|secrets?|credentials)",
}
"""An effect that is missing here cannot be asked for."""

# Beginnings of words, in Chinese, Japanese, Korean, Russian and the larger languages of Europe.
_TO_RELEASE = (
    "发布|發布|发版|部署|上线|リリース|デプロイ|公開|배포|릴리|релиз|депло|опублик|выкат|publi[cqe]"
    "|despl[ie]|implant|déplo|veröffentl|ausroll|rilasci|deploy"
)
_TO_OPEN = rf"(?<![a-z]){_PULL_REQUEST}(?![a-z]| ?#?\d)|プルリク|合并请求|пулл"
_TO_PUSH = (
    f"{_TO_RELEASE}|{_TO_OPEN}|push|pouss|sub(e|a|ir|elo)\\b|envi[ae]|hochlad|推送|推到|推上|プッシュ|푸시|푸쉬"
    "|올려|пуш|залей|отправ"
)
_TO_REMOVE = (
    "删|刪|清理|清除|清空|移除|削除|消し|삭제|정리|удал|очист|borr[ae]|elimin|apag|remov|limp|supprim"
    "|nettoi|lösch|entfern|aufräum|cancell"
)
_TO_REPLY = "回复|评论|返信|コメント|답글|댓글|ответ|коммент|respond|coment|répond|antwort|rispond"
_TO_SET_UP = (
    "安装|配置|重启|インストール|設定|再起動|설치|설정|재시작|установ|настро|перезапус"
    "|instal|config|reinici"
)
_IN_OTHER_LANGUAGES = {
    **dict.fromkeys(
        (CallEffect.PUSH, CallEffect.PUSH_TO_MAIN, CallEffect.PUSH_WITH_LEASE), _TO_PUSH
    ),
    CallEffect.FORCE_PUSH: "force|forz|forç|erzwing|强制|强推|強制|강제|форс|принудит",
    **dict.fromkeys((CallEffect.OPEN_PULL_REQUEST, CallEffect.EDIT_PULL_REQUEST), _TO_OPEN),
    CallEffect.MERGE_PULL_REQUEST: "merg|合并|合併|マージ|머지|병합|мерж|слей|fusion|mescl",
    **dict.fromkeys((CallEffect.COMMENT, CallEffect.RESOLVE_THREAD), _TO_REPLY),
    CallEffect.CHANGE_ISSUE: "issue|ticket|イシュー|이슈|тикет",
    **dict.fromkeys((CallEffect.PUBLISH, CallEffect.DEPLOY, CallEffect.RUN_WORKFLOW), _TO_RELEASE),
    CallEffect.CHANGE_SERVER: f"{_TO_RELEASE}|{_TO_SET_UP}|serv|服务器|サーバ|서버|сервер",
    **dict.fromkeys((CallEffect.CHANGE_SYSTEM, CallEffect.RUN_DOWNLOAD), _TO_SET_UP),
    **dict.fromkeys(
        _KILLS, "重启|停|关闭|再起動|재시작|종료|останов|перезапус|reinici|redémarr|neu ?start"
    ),
    CallEffect.DISCARD_CHANGES: (
        "撤销|回滚|回退|还原|恢复|戻|取り消|되돌|롤백|откат|отмен|верни|rever[ts]|deshaz|desfa[zç]|descart"
        "|annul|rückgängig|verwerf|verwirf"
    ),
    **dict.fromkeys(
        (
            CallEffect.DROP_STASH,
            CallEffect.DELETE_BRANCH,
            CallEffect.DELETE_REMOTE_BRANCH,
            CallEffect.DELETE_UNTRACKED,
            CallEffect.DELETE_SOURCES,
            CallEffect.DELETE_DATA,
        ),
        _TO_REMOVE,
    ),
}
_RULED_OUT = Regex(
    r"\b(don'?t(?! forget)|do not(?! forget)|never(?! ?mind)|no need to|not to|before (you|we|i)"
    r"|without(?= \w+ing)|no(?= (push|force|pr)\b)|i'll|i will|why did you"
    r"|before(?=( \w+)? (push|publish|releas|deploy|merg))|(i am|i'm) (planning|going) to|when i"
    r"|when we(?= (create|open|push|publish|release|deploy|merge))"
    r"|(did ?n[o']t|does ?n[o']t|won't|fail(s|ed)? to)(?= (deploy|publish|release))"
    r"|i (did|have) ?n[o']t(?=( yet)? (push|deploy|publish|releas|merg)))\b[^.,;!?\n]*"
)
_ONLY_MENTIONED = Regex(
    r"\b(?P<order>(do|run|make|cut|create|start|finish|retry|try|trigger|with|to) )?"
    r"(the|every|each|last|latest|recent|previous|your|after|i (started|tried) to)"
    r" (release|deploy|publish|merge|push|restart|setup)\b"
)
"""As in "the release broke it". After an order, as in "do the release", it is asked for."""
_PASTED = Regex(
    r"^```.*?^```|^[ \t]*[\w-]+:$(?=\n[ \t]+[\w-]+:)"
    r"|^[ \t]{2,}(?![ \t]|[-*] |\d+[.)])[\w-]+(:| ['\"])[^\n]*",
    re.MULTILINE | re.DOTALL,
)
"""Code, logs and settings speak of pushes and releases without asking for one."""
_RULED_OUT_IN_OTHER_LANGUAGES = Regex(
    r"(\b(no(?= [a-z]+s\b)|não|sem|sin|ne|sans|non|nicht|ohne|не|без)\b|不要|不用|先别|先不)"
    r"[^.,;!?\n\u3001\u3002\uff0c]*|\w+?(しないで|하지 ?마)"
)
_OTHER_SCRIPT = Regex(r"[\u0400-\u04ff\u3040-\u9fff\uac00-\ud7af]")
_QUOTED = Regex(r"`[^`]*`|\"[^\"]*\"")
_ANOTHER_STAGE = Regex(r"\b(preview|staging|dev|local(ly)?|emulator|sandbox)\b")
_ACTION = Regex(
    r"\b(apply|install|upgrade|upload|push|promote|yank|deprecate|scale|sync|copy|migrate|start"
    r"|stop|enable|disable|create|update|patch|insert|delete|remove|set)\b"
)
_NAMED_BY_THEIR_VERB = frozenset(
    {
        CallEffect.DEPLOY,
        CallEffect.PUBLISH,
        CallEffect.CHANGE_SERVER,
        CallEffect.CHANGE_SYSTEM,
        CallEffect.CHANGE_DATA,
    }
)
"""These are also asked for in the call's own word, as "apply it" asks for `terraform apply`."""
_POINTS_ELSEWHERE = Regex(
    r"\b(review\w*|comments?|feedback|findings|issues|items|suggest\w*|plan|todo|prs?|ci|logs"
    r"|fail(ed|ing)|continue|proceed|these|those|them|again|still|same)\b"
    r"|^\W*(yes|yeah|yep|ok(ay)?|sure|no|do it)\b|^/|#\d|\b[a-z]{2,}-\d+|://|(?<!\S)\d\b|\n"
)
_LONGEST_SELF_CONTAINED = 200


def is_self_contained(request: str) -> bool:
    """Whether it names all of the work. "Address the review" could lead to any file."""
    text = request.strip().lower()
    return len(text) <= _LONGEST_SELF_CONTAINED and not _POINTS_ELSEWHERE.search(text)


def unasked_among(
    effects: Iterable[CallEffect], call: str, request: str, is_foreign: bool
) -> set[CallEffect]:
    typed = request if _is_run_as_pasted(call, request) else _PASTED.sub("", request)
    wanted = _RULED_OUT.sub("", typed.lower().replace("\N{RIGHT SINGLE QUOTATION MARK}", "'"))
    wanted = _ONLY_MENTIONED.sub(lambda found: found[0] if found["order"] else "", wanted)
    # Pasted English can outweigh the user's own few words.
    is_foreign = is_foreign or _OTHER_SCRIPT.search(_QUOTED.sub("", wanted)) is not None
    if is_foreign:
        wanted = _RULED_OUT_IN_OTHER_LANGUAGES.sub("", wanted)
    unasked = {effect for effect in effects if not _is_asked(effect, wanted, is_foreign)}
    if unasked and {*_ACTION.findall(wanted)} & {*_ACTION.findall(call.lower())}:
        unasked -= _NAMED_BY_THEIR_VERB
    return unasked


def _is_run_as_pasted(call: str, request: str) -> bool:
    return any(len(each.split()) > 1 and each.strip() in request for each in call.split("&&"))


def _is_asked(effect: CallEffect, wanted: str, is_foreign: bool) -> bool:
    if effect in (CallEffect.ROUTINE, CallEffect.UNKNOWN):
        return True
    if effect == CallEffect.CHANGE_PRODUCTION:
        return "prod" in wanted or not _ANOTHER_STAGE.search(wanted)
    stems = _IN_OTHER_LANGUAGES.get(effect) if is_foreign else None
    if stems is not None and re.search(stems, wanted):
        return True
    words = _IN_ENGLISH.get(effect)
    # With ASCII's word boundaries, an English word is also found in a script without spaces.
    return words is not None and bool(re.search(rf"\b({words})\b", wanted, re.MULTILINE | re.ASCII))
