"""A source, and the threads that it holds."""

from msgspec import Struct

SEPARATOR = "\x1e"  # between the stored texts of posts, which hold no control character


class Source(Struct):
    id: int
    name: str
    kind: str
    location: str
    private_channels: bool = False
    direct_messages: bool = False
    synced: float = 0
    unfinished: bool = True


class Post(Struct, omit_defaults=True):
    author: str
    time: float
    link: str
    text: str = ""
    label: str = ""  # such as "review, approved"


class Thread(Struct):
    """A commit, a pull request, an issue, a conversation or a document."""

    key: str
    version: str
    label: str  # such as "GitHub pull request #12, merged"
    title: str
    posts: list[Post]  # at least one
    paths: dict[str, str] = {}  # each file that it changed, and that file's name before a rename
