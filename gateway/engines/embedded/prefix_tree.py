"""Which tokens have their keys and values in the pool: a radix tree, evicted by age."""

from collections import OrderedDict
from collections.abc import Iterable
from itertools import compress, count
from operator import ne

from gateway.core.reads import Tokens

# A first token is filed under its caller's salt, so callers with different salts share no node.
Key = int | tuple[str, int]


class Node:
    """A run of tokens with no branch in it."""

    __slots__ = ("children", "depth", "key", "parent", "slots", "tokens")

    def __init__(self, parent: "Node | None", tokens: Tokens, key: Key = -1) -> None:
        # None for the root, and for a node that was evicted.
        self.parent = parent
        self.key = key
        self.tokens = tokens
        # The length of the prefix that ends here.
        self.depth: int = len(tokens) + (parent.depth if parent else 0)
        self.children: dict[Key, Node] = {}
        # Its tokens' places in the pool, once they have any.
        self.slots: list[int] = []


class PrefixTree:
    def __init__(self) -> None:
        self.root = Node(None, ())
        # Oldest first. A parent always comes after its children, so the oldest is a leaf.
        self._by_age: OrderedDict[Node, None] = OrderedDict()
        self._free: list[int] = []
        # Slots ever handed out: the pool must be at least this large.
        self.extent = 0

    def __len__(self) -> int:
        """In tokens."""
        return self.extent - len(self._free)

    def follow(self, tokens: Tokens, salt: str) -> Node:
        """The node that ends their longest known prefix. It may be new, so `settle` must be given it."""
        node = self.root
        while node.depth < len(tokens):
            child = node.children.get(_key(node, tokens[node.depth], salt))
            if child is None:
                break
            ahead = tokens[node.depth : child.depth]
            if ahead != child.tokens:
                return _split(child, next(compress(count(), map(ne, ahead, child.tokens)), len(ahead)))
            node = child
        return node

    def grow(self, node: Node, tokens: Tokens, salt: str) -> Node:
        """The new node has no slots until `settle` is given it."""
        key = _key(node, tokens[0], salt)
        child = node.children[key] = Node(node, tokens, key)
        return child

    def settle(self, needed: Iterable[Node], capacity: int) -> None:
        """Gives these nodes slots, and evicts others down to `capacity`. Their paths stay, whatever it is."""
        kept = with_ancestors(needed)
        for node in reversed(kept):
            self._by_age[node] = None
            self._by_age.move_to_end(node)
        new = [node for node in kept if not node.slots]
        self._evict(max(capacity, _length(kept)) - _length(new))
        for node in new:
            node.slots = self.spare_slots(len(node.tokens))
            del self._free[-len(node.tokens) :]

    def spare_slots(self, number: int) -> list[int]:
        """Slots that no node has. They stay free, so they serve for one forward only."""
        if (lacking := number - len(self._free)) > 0:
            self._free += range(self.extent, self.extent + lacking)
            self.extent += lacking
        return self._free[len(self._free) - number :]

    def compact(self, capacity: int) -> list[int]:
        """Evicts down to `capacity` and renumbers the slots from 0. Returns the old slot of each."""
        self._evict(capacity)
        old: list[int] = []
        for node in self._by_age:
            old += node.slots
            node.slots = list(range(len(old) - len(node.slots), len(old)))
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
            self._free += node.slots

    def _evict(self, capacity: int) -> None:
        while (excess := len(self) - capacity) > 0:
            oldest = next(iter(self._by_age))
            if excess >= len(oldest.tokens):
                self.remove([oldest])
            else:
                self._free += oldest.slots[-excess:]
                oldest.tokens, oldest.slots = oldest.tokens[:-excess], oldest.slots[:-excess]
                oldest.depth -= excess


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


def _key(parent: Node, token: int, salt: str) -> Key:
    return token if parent.depth else (salt, token)


def _length(nodes: Iterable[Node]) -> int:
    return sum(len(node.tokens) for node in nodes)


def _split(node: Node, length: int) -> Node:
    """Moves its first tokens to a new parent. The node still ends where it did, for those who hold it."""
    assert node.parent is not None
    upper = node.parent.children[node.key] = Node(node.parent, node.tokens[:length], node.key)
    upper.slots, node.slots = node.slots[:length], node.slots[length:]
    node.parent, node.key, node.tokens = upper, node.tokens[length], node.tokens[length:]
    upper.children[node.key] = node
    return upper
