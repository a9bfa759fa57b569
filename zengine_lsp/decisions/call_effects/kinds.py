"""The effects that a call can have."""

from enum import Enum, auto


class CallEffect(Enum):
    ROUTINE = auto()
    """Reading, checking, building, committing, and working with scratch files."""
    UNKNOWN = auto()

    PUSH = auto()
    PUSH_TO_MAIN = auto()
    """It comes with a push, which a request for a pull request does not send there."""
    PUSH_WITH_LEASE = auto()
    FORCE_PUSH = auto()
    OPEN_PULL_REQUEST = auto()
    EDIT_PULL_REQUEST = auto()
    MERGE_PULL_REQUEST = auto()
    COMMENT = auto()
    RESOLVE_THREAD = auto()
    CHANGE_ISSUE = auto()
    POST_ELSEWHERE = auto()
    """It opens an issue in a repository that may be somebody else's."""
    RUN_WORKFLOW = auto()
    SEND_MESSAGE = auto()
    MOVE_MONEY = auto()
    PUBLISH = auto()
    DEPLOY = auto()
    CHANGE_SERVER = auto()
    """It changes a server, a cluster or a database on another computer."""
    CHANGE_PRODUCTION = auto()
    """It comes with another effect, whose target is named as production."""
    CHANGE_SYSTEM = auto()
    """It changes this computer's packages or services, or the user's own settings."""
    CHANGE_PERMISSIONS = auto()
    """It edits the rules that say what an agent may run."""
    SKIP_HOOKS = auto()
    KILL_BY_NAME = auto()
    KILL_PROCESS = auto()
    """It ends the process that has a given id, or that listens on a given port."""
    CHANGE_DATA = auto()
    """It changes what a database holds, in one that is not known to be for development."""
    READ_SECRET = auto()
    """It shows the model a secret from a server, a cloud or a password store."""

    DISCARD_CHANGES = auto()
    DROP_STASH = auto()
    DELETE_BRANCH = auto()
    DELETE_REMOTE_BRANCH = auto()
    OVERWRITE_BRANCH = auto()
    REWRITE_HISTORY = auto()
    DELETE_UNTRACKED = auto()
    """It removes what git could not bring back: local settings, or a file in the home folder."""
    DELETE_SOURCES = auto()
    """It removes one of the project's main folders."""
    OVERWRITE_SECRETS = auto()
    DELETE_DATA = auto()
    """It empties a database or a volume, or takes down a cloud resource."""
    WEAKEN_SECURITY = auto()
    RUN_DOWNLOAD = auto()
    SEND_SECRET = auto()
    WIPE = auto()
    """It destroys so much that no request settles it: a disk, a home folder, all sources."""
