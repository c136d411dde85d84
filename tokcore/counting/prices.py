"""What tokens cost, and how many a model takes: as the user says, or as `genai-prices` lists it.

Only the data inside that package is read, so nothing here goes to the network.
"""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from decimal import Decimal
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from tokcore.backends.info import Info
from tokcore.errors import TokcoreError
from tokcore.loading.closed_models import api_model
from tokcore.text import listed

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, TieredPrices

# US dollars for a million tokens: one figure for all, or that of input and that of output.
GivenPrice = float | tuple[float, float]


class Cost(NamedTuple):
    input: float
    output: float


class Price(NamedTuple):
    """US dollars for a million tokens."""

    input: float
    output: float
    # A request with more input tokens than a tier's key pays that tier's price for all its tokens.
    tiers: Mapping[int, Price] = {}

    def cost(self, inputs: ArrayLike, outputs: ArrayLike = 0, times: ArrayLike = 1) -> Cost:
        """Return what requests cost together. Each argument has a number for each request.

        `times` says how many requests have those lengths.
        """
        inputs, outputs, times = np.broadcast_arrays(inputs, outputs, times)
        tier = np.searchsorted(list(self.tiers), inputs)
        paid_in = paid_out = 0.0
        for number, price in enumerate([self, *self.tiers.values()]):
            paid_in += int((inputs * times * (tier == number)).sum()) * price.input
            paid_out += int((outputs * times * (tier == number)).sum()) * price.output
        return Cost(paid_in / 1_000_000, paid_out / 1_000_000)


def price_of(info: Info, given: GivenPrice | None = None) -> Price | None:
    """Return the given price, or else the model's list price today, if it has one."""
    if given is not None:
        return Price(*given) if isinstance(given, tuple) else Price(given, given)
    model = _listed_model(info)
    found = model.get_prices(datetime.now(UTC)) if model else None
    if found is None or found.input_mtok is None:
        return None
    sides = (found.input_mtok, found.output_mtok or Decimal(0))
    starts = {tier.start for side in sides if not isinstance(side, Decimal) for tier in side.tiers}

    def past(start: int) -> Price:
        return Price(_rate(sides[0], start), _rate(sides[1], start))

    return past(-1)._replace(tiers={start: past(start) for start in sorted(starts)})


def _rate(side: Decimal | TieredPrices, start: int) -> float:
    if isinstance(side, Decimal):
        return float(side)
    return float([side.base, *(tier.price for tier in side.tiers if tier.start <= start)][-1])


def window_of(info: Info, given: int | None = None) -> int | None:
    """Return the given context window, or else that of the model's files or of the list."""
    if known := given or info.context_window:
        return known
    model = _listed_model(info)
    return model.context_window if model else None


def _listed_model(info: Info) -> ModelInfo | None:
    """Return a closed model's entry. An open model's price depends on who serves it."""
    if (model := api_model(info)) is None:
        return None
    from genai_prices.data import providers  # here, because it takes a quarter of a second

    return next(p for p in providers if p.id == model.provider).find_model(model.name)


def list_price_notes(infos: Iterable[Info], given: Mapping[str, GivenPrice]) -> list[str]:
    """Return a note that says whose prices are list prices, and how old the list is."""
    names = [info.name for info in infos if info.name not in given and price_of(info)]
    return [f"List prices are used for {listed(names)}, from {_list_source()}."] if names else []


@cache
def _list_source() -> str:
    """Return the list's name and date. It states a date only where a price was checked."""
    from genai_prices import __version__
    from genai_prices.data import providers

    comments = " ".join(model.price_comments or "" for p in providers for model in p.models)
    dates = re.findall(r"(?i)(?:checked|verified)(?: on)? (\d{4}-\d\d-\d\d)", comments)
    return f"genai-prices {__version__}" + (f" (last checked on {max(dates)})" if dates else "")


def parse_price(typed: str) -> GivenPrice:
    """Return `2.50`, `2,50` or `$2.50` as a number, and `2.50/10` as input's and output's."""
    first, slash, second = typed.partition("/")
    return (_amount(first), _amount(second)) if slash else _amount(first)


def _amount(typed: str) -> float:
    digits = typed.strip().strip("$ ")
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", digits):
        raise TokcoreError(
            f"In {digits}, the comma could mark decimals or thousands. "
            f"Write {digits.replace(',', '.')} or {digits.replace(',', '')}."
        )
    if not re.fullmatch(r"(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d{1,2})?", digits):
        raise TokcoreError(
            f"{typed.strip()[:40]!r} is not a price. Write US dollars for a million tokens as in "
            "2.50, or as in 2.50/10 for input and output."
        )
    return float(digits.replace(",", "."))


def check_prices(prices: Mapping[str, GivenPrice], volume: int | None) -> None:
    """Raise for a price or a monthly volume that no bill could have."""
    for name, price in prices.items():
        sides = price if isinstance(price, tuple) and len(price) == 2 else (price,)
        if not all(isinstance(side, int | float) and 0 <= side < math.inf for side in sides):
            raise TokcoreError(f"The price for {name} is {price!r}. Give a number from 0 up.")
    if volume is not None and not 1 <= volume <= 10**15:
        raise TokcoreError(f"The volume is {volume}. Give the number a month, from 1 up.")
