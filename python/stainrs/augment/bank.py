"""A collection of stain profiles to draw from."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from numbers import Integral
from os import PathLike, fsdecode
from typing import Any

from .. import _storage
from ..errors import ImageError, OptionError, ProfileError, StainKeyError, StainTypeError
from ..estimators import Estimator, as_estimator
from ..estimators import saved as saved_estimator
from ..profile import StainProfile

type Key = str | int
type Domains = Iterable[Any] | Mapping[Any, Any]


class StainBank(Mapping[Key, StainProfile]):
    """Stain profiles by key, such as one for each slide, with the domain that each comes from.

    It is a read-only mapping. Keys never shift: blank profiles keep theirs, but are never drawn.

    Parameters
    ----------
    profiles
        A dict, or a list whose positions become the keys. All have the same number of stains.
    domains
        The hospital or scanner of each profile: a list in the same order, or a dict by key. Draws
        are even across domains. By default each profile is a domain of its own.
    method
        How to estimate an image that is augmented without ``source=``. By default that of the
        first estimated profile, with their stains as the reference unless they are H&E or H-DAB.

    Examples
    --------
    >>> import stainrs as sr
    >>> tiles = [sr.datasets.synthetic_tissue((64, 64), seed=seed).image for seed in range(4)]
    >>> bank = sr.StainBank.fit(tiles, groups=["a", "a", "b", "b"], domains={"a": 1, "b": 2})
    >>> list(bank), bank["a"].names, list(bank.select(domains=[2]))
    (['a', 'b'], ('hematoxylin', 'eosin'), ['b'])
    """

    def __init__(
        self,
        profiles: Iterable[StainProfile] | Mapping[Any, StainProfile],
        *,
        domains: Domains | None = None,
        method: str | Estimator | None = None,
    ) -> None:
        if isinstance(profiles, StainProfile):
            profiles = [profiles]
        if isinstance(profiles, str) or not isinstance(profiles, Iterable):
            raise StainTypeError(f"a bank takes a list or dict of profiles, not {profiles!r}")
        pairs = profiles.items() if isinstance(profiles, Mapping) else enumerate(profiles)
        self._profiles = {_label(key): profile for key, profile in pairs}
        first = _check_profiles(self._profiles)
        self._domains = _domains(list(self._profiles), _by_index(domains, list(self._profiles)))
        self._method = _method_of(self._profiles) if method is None else as_estimator(method)
        if self._method.n_stains != first.n_stains:
            raise OptionError(f"the profiles have {first.n_stains} stains, unlike {self._method}")

    @classmethod
    def fit(
        cls,
        images: Any,
        *,
        groups: Iterable[Any] | None = None,
        domains: Domains | None = None,
        method: str | Estimator = "default",
        progress: bool | None = None,
        channel_axis: int | None = None,
    ) -> StainBank:
        """Estimate one profile for each image, or for each group of them, in parallel.

        Parameters
        ----------
        images
            A batch, or a list, dict, table's column, iterable, dataset or data loader. Each item is
            an image, a file's path, a list of those to pool, a tuple that starts with one, or a
            dict with an ``"image"``.
        groups
            The slide of each image. A group is pooled into one profile, in constant memory, and
            its name is the key. Otherwise the key is the image's position, or its key in a dict.
        domains
            The domain of each image, or a dict from key to domain.
        method
            A name or an estimator, such as ``Vahadane(n_stains=3)``.
        progress
            Whether to show a progress bar; by default only on a terminal, for long fits.
        channel_axis
            Settles a shape that fits both channels first and channels last.
        """
        from . import _corpus

        estimator, (items, total) = as_estimator(method), _corpus.entries(images)
        if groups is None and isinstance(images, Mapping):
            groups = list(images)
        keys = None if groups is None else _labels("groups", groups, total)
        domains = domains if keys is None else _by_index(domains, keys)
        if not isinstance(domains, Mapping | None):
            domains = _labels("domains", domains, total if keys is None else len(keys))
            domains = domains if keys is None else _domains_of_groups(keys, domains)
        sizes = Counter(keys or ())

        def summarize(task: tuple[Key, int, Any]) -> tuple[Key, Any]:
            key, position, item = task
            try:
                image = _corpus.load(item)
                summary = estimator.summarize(image, index=position, channel_axis=channel_axis)
            except (ImageError, StainTypeError) as error:
                raise type(error)(f"at key {key!r}: {error}") from None
            return key, summary if sizes[key] > 1 else estimator.from_summary(summary)

        profiles: dict[Key, Any] = {}
        seen: Counter[Key] = Counter()
        for key, part in _corpus.in_parallel(summarize, _tasks(items, keys), total, progress):
            profiles[key] = profiles[key].merge(part) if key in profiles else part
            seen[key] += 1
            # A finished group's summary gives way to its far smaller profile.
            if seen[key] == sizes[key] > 1:
                profiles[key] = estimator.from_summary(profiles[key])
        return cls(profiles, domains=domains, method=estimator)

    @property
    def domains(self) -> dict[Key, Key]:
        """The domain of each key."""
        return dict(self._domains)

    @property
    def method(self) -> Estimator:
        """The estimator for images that come without a profile."""
        return self._method

    def select(self, *, domains: Iterable[Key] | Key) -> StainBank:
        """Return the bank of these domains only, with the same keys."""
        is_several = isinstance(domains, Iterable) and not isinstance(domains, str)
        wanted = set(_labels("domains", domains if is_several else [domains], None))
        if unknown := wanted - set(self._domains.values()):
            raise StainKeyError(f"the bank has no domain {unknown.pop()!r}")
        profiles = {key: self[key] for key, domain in self._domains.items() if domain in wanted}
        return StainBank(profiles, domains=self._domains, method=self._method)

    def save(self, path: _storage.PathLike) -> None:
        """Write the bank to a JSON file."""
        entries = [
            {"key": key, "domain": self._domains[key], **profile.to_fields()}
            for key, profile in self._profiles.items()
        ]
        method = saved_estimator.to_fields(self._method)
        _storage.save(path, "bank", {"estimator": method, "profiles": entries})

    @classmethod
    def load(cls, path: _storage.PathLike) -> StainBank:
        """Read a bank that `save` wrote."""
        return _storage.load(path, "bank", cls._from_fields)

    @classmethod
    def _from_fields(cls, saved: _storage.Fields) -> StainBank:
        entries = saved["profiles"]
        profiles = {entry["key"]: StainProfile.from_fields(entry) for entry in entries}
        if len(profiles) < len(entries):
            raise ProfileError("two profiles have the same key")
        domains = [entry["domain"] for entry in entries]
        return cls(
            profiles, domains=domains, method=saved_estimator.from_fields(saved["estimator"])
        )

    def __getitem__(self, key: Key) -> StainProfile:
        try:
            return self._profiles[key]
        except KeyError, TypeError:
            # Paths, and the tensors that a loader makes of numbers, stand for plain keys.
            if (label := _as_label(key)) in self._profiles:
                return self._profiles[label]
        first = next(iter(self._profiles))
        raise StainKeyError(f"the bank has no key {key!r}; its keys are like {first!r}")

    def __iter__(self) -> Iterator[Key]:
        return iter(self._profiles)

    def __len__(self) -> int:
        return len(self._profiles)

    def __repr__(self) -> str:
        domains = len(set(self._domains.values()))
        blank = sum(profile.status == "blank" for profile in self._profiles.values())
        return (
            f"StainBank({len(self)} profiles, {blank} blank, {domains} domains, "
            f"method={self._method.name!r})"
        )


def _as_label(value: Any) -> Key | None:
    value = value.item() if getattr(value, "ndim", None) == 0 else value
    if isinstance(value, str | bytes | PathLike):
        return str(fsdecode(value))
    is_whole = isinstance(value, Integral) or (isinstance(value, float) and value.is_integer())
    return int(value) if is_whole else None


def _label(value: Any) -> Key:
    if (label := _as_label(value)) is None:
        raise StainTypeError(f"keys, groups and domains are text or whole numbers, not {value!r}")
    return label


def _labels(name: str, values: object, count: int | None) -> list[Key]:
    if isinstance(values, str | Mapping) or not isinstance(values, Iterable):
        raise StainTypeError(f"{name} must be a list, not {values!r}")
    labels = [_label(value) for value in values]
    if count is not None and len(labels) != count:
        raise OptionError(f"there are {len(labels)} {name}, but {count} are needed")
    return labels


def _tasks(items: Iterable[Any], keys: Sequence[Key] | None) -> Iterator[tuple[Key, int, Any]]:
    """Yield each item with its key and its position within the group."""
    if keys is None:
        yield from ((index, 0, item) for index, item in enumerate(items))
        return
    positions: Counter[Key] = Counter()
    index = -1
    for index, item in enumerate(items):
        if index == len(keys):
            break
        yield keys[index], positions[keys[index]], item
        positions[keys[index]] += 1
    if index + 1 != len(keys):
        raise OptionError(f"there are {len(keys)} groups, but each image needs exactly one")


def _by_index(domains: Any, keys: Sequence[Key]) -> Any:
    """Return a pandas Series as a dict if its index holds the keys, rather than numbers of rows."""
    if isinstance(domains, Mapping) or not hasattr(domains, "items"):
        return domains
    by_key = {_as_label(key): domain for key, domain in domains.items()}
    may_be_rows = len(domains) == len(keys) and not any(isinstance(key, str) for key in keys)
    is_keyed = len(by_key) == len(domains) and by_key.keys() >= set(keys)
    return by_key if is_keyed and not may_be_rows else domains


def _domains_of_groups(keys: Sequence[Key], domains: Sequence[Key]) -> dict[Key, Key]:
    by_key: dict[Key, Key] = {}
    for key, domain in zip(keys, domains, strict=True):
        if by_key.setdefault(key, domain) != domain:
            raise OptionError(f"the group {key!r} is in two domains: {by_key[key]!r}, {domain!r}")
    return by_key


def _domains(keys: Sequence[Key], domains: Domains | None) -> dict[Key, Key]:
    if not isinstance(domains, Mapping):
        labels = keys if domains is None else _labels("domains", domains, len(keys))
        return dict(zip(keys, labels, strict=True))
    by_key = {_label(key): _label(domain) for key, domain in domains.items()}
    if absent := [key for key in keys if key not in by_key]:
        raise OptionError(f"domains names no domain for {absent[0]!r}")
    return {key: by_key[key] for key in keys}


def _check_profiles(profiles: Mapping[Key, StainProfile]) -> StainProfile:
    """Return the first profile, once all are known to go together."""
    if not profiles:
        raise ProfileError("a bank needs at least one profile")
    first = next(iter(profiles.values()))
    for key, profile in profiles.items():
        if not isinstance(profile, StainProfile):
            raise StainTypeError(
                f"a bank holds profiles, not {type(profile).__name__}; StainBank.fit takes images"
            )
        if profile.n_stains != first.n_stains:
            raise ProfileError(
                f"the profile {key!r} has {profile.n_stains} stains, but the first has "
                f"{first.n_stains}"
            )
    return first


def _method_of(profiles: Mapping[Key, StainProfile]) -> Estimator:
    profile = min(profiles.values(), key=lambda profile: profile.method is None)
    estimator = type(as_estimator(profile.method or "default"))
    if profile.names in (("hematoxylin", "eosin"), ("hematoxylin", "dab")):
        return estimator()
    return estimator(reference=StainProfile(profile.vectors, names=profile.names))
