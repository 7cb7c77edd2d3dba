"""Which tokens have their keys and values in the pool: a trie with a node a token, evicted by age."""

from collections import OrderedDict
from collections.abc import Iterable

# A first token is filed under its caller's salt, so callers with different salts share no node.
Key = int | tuple[str, int]


class Node:
    __slots__ = ("children", "depth", "key", "parent", "slot", "token")

    def __init__(self, parent: "Node | None", key: Key, token: int, depth: int) -> None:
        # None for the root, and for a node that was evicted.
        self.parent = parent
        self.key = key
        self.token = token
        # The length of the prefix that ends here.
        self.depth = depth
        self.children: dict[Key, Node] = {}
        # Its place in the pool, once it has one.
        self.slot = -1


class PrefixTree:
    def __init__(self) -> None:
        self.root = Node(None, -1, -1, 0)
        # Oldest first. A parent always comes after its children, so the oldest is a leaf.
        self._by_age: OrderedDict[Node, None] = OrderedDict()
        self._free: list[int] = []
        # Slots ever handed out: the pool must be at least this large.
        self.extent = 0

    def __len__(self) -> int:
        return len(self._by_age)

    def child(self, node: Node, token: int, salt: str) -> Node | None:
        return node.children.get(token if node.depth else (salt, token))

    def grow(self, node: Node, token: int, salt: str) -> Node:
        """The new node has no slot until `settle` is given it."""
        key = token if node.depth else (salt, token)
        child = node.children[key] = Node(node, key, token, node.depth + 1)
        return child

    def settle(self, needed: Iterable[Node], capacity: int) -> None:
        """Gives these nodes slots, and evicts others down to `capacity`. Their paths stay, whatever it is."""
        kept = with_ancestors(needed)
        for node in reversed(kept):
            self._by_age[node] = None
            self._by_age.move_to_end(node)
        self._evict(max(capacity, len(kept)))
        for node in kept:
            if node.slot < 0:
                node.slot = self._take_slot()

    def compact(self, capacity: int) -> list[int]:
        """Evicts down to `capacity` and renumbers the slots from 0. Returns the old slot of each."""
        self._evict(capacity)
        old = [node.slot for node in self._by_age]
        for slot, node in enumerate(self._by_age):
            node.slot = slot
        self._free.clear()
        self.extent = len(old)
        return old

    def clear(self) -> None:
        """Also drops nodes that were grown and never settled."""
        stack = [self.root]
        while stack:
            node = stack.pop()
            stack.extend(node.children.values())
            node.children.clear()
            node.parent = None
        self._by_age.clear()
        self._free.clear()
        self.extent = 0

    def remove(self, leaves_first: Iterable[Node]) -> None:
        for node in leaves_first:
            assert node.parent is not None and not node.children
            del node.parent.children[node.key]
            del self._by_age[node]
            node.parent = None
            self._free.append(node.slot)

    def _evict(self, capacity: int) -> None:
        while len(self._by_age) > capacity:
            self.remove([next(iter(self._by_age))])

    def _take_slot(self) -> int:
        if self._free:
            return self._free.pop()
        self.extent += 1
        return self.extent - 1


def with_ancestors(nodes: Iterable[Node]) -> list[Node]:
    """Each once, parents first, without the root. Evicted nodes are left out."""
    found: dict[Node, None] = {}
    for node in nodes:
        path = []
        while node.parent is not None and node not in found:
            path.append(node)
            node = node.parent
        found.update(dict.fromkeys(reversed(path)))
    return list(found)


def spans(parents_first: list[Node]) -> dict[Node, range]:
    """Numbers a subtree depth first. A node's range starts at its own number and covers its descendants."""
    sizes = dict.fromkeys(parents_first, 1)
    for node in reversed(parents_first):
        if node.parent in sizes:
            sizes[node.parent] += sizes[node]
    found: dict[Node, range] = {}
    unused: dict[Node | None, int] = {}
    for node in parents_first:
        start = unused.get(node.parent, 0)
        found[node] = range(start, start + sizes[node])
        unused[node.parent] = start + sizes[node]
        unused[node] = start + 1
    return found
