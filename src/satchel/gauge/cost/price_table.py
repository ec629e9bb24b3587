"""A model's entry in `genai-prices`, as tariffs."""

import calendar
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import time

from genai_prices import types
from genai_prices.data_snapshot import get_snapshot
from msgspec.structs import asdict, replace

from satchel.gauge.cost.tariffs import DAY, Model, Rates, Tariff

_UNTIERED = r"claude-sonnet-4(?:-0|-20250514.*)?$"  # has a premium for long prompts, which the table lacks


def look_up(name: str) -> Model:
    vendor, _, bare = name.rpartition("/")
    # Gateways write vendor/model, and Bedrock region.vendor.model.
    for model, provider in ((name, None), (bare, vendor or None), (bare, None), (bare, "aws")):
        with suppress(LookupError):
            entry = get_snapshot().find_provider_model(model, None, provider, None)[1]
            periods = entry.prices if isinstance(entry.prices, list) else [types.ConditionalPrice(prices=entry.prices)]
            tariffs = [tariff for period in periods for tariff in _tariffs(period)]
            if re.search(_UNTIERED, entry.id) and all(tariff.above < 0 for tariff in tariffs):
                tariffs = [tier for tariff in tariffs for tier in (tariff, _premium(tariff))]
            return Model(_window(entry), tuple(tariffs))
    return Model()


def _premium(tariff: Tariff) -> Tariff:
    """Over 200,000 tokens of input, all of a request's input costs double, and its output half as much again."""
    doubled = {name: 2 * price for name, price in asdict(tariff.rates).items() if price is not None}
    return replace(tariff, rates=Rates(**doubled | {"output": 1.5 * tariff.rates.output}), above=200_000)


def _window(entry: types.ModelInfo) -> int | None:
    """Some entries give no size, where a reseller's entry for the same model does."""
    models = (model for provider in get_snapshot().providers for model in provider.models)
    sizes = (model.context_window for model in models if model.id.rpartition("/")[2] == entry.id)
    return entry.context_window or min(filter(None, sizes), default=None)


def _tariffs(period: types.ConditionalPrice) -> Iterator[Tariff]:
    since, hours = 0, (0, DAY)
    if isinstance(period.constraint, types.StartDateConstraint):
        since = calendar.timegm(period.constraint.start_date.timetuple())
    elif period.constraint:
        hours = (_second(period.constraint.start_time), _second(period.constraint.end_time))
    listed = {name: getattr(period.prices, f"{name}_mtok") for name in Rates.__struct_fields__}
    if listed["input"] is None:
        return  # not priced by the token
    tiered = {name: price for name, price in listed.items() if isinstance(price, types.TieredPrices)}
    for above in sorted({-1, *(tier.start for price in tiered.values() for tier in price.tiers)}):
        prices = listed | {
            name: next((tier.price for tier in reversed(price.tiers) if tier.start <= above), price.base)
            for name, price in tiered.items()
        }
        given = {name: float(price) for name, price in prices.items() if price is not None}
        yield Tariff(Rates(**{"output": 0.0} | given), since, above, hours)


def _second(moment: time) -> int:
    offset = moment.utcoffset()
    return (moment.hour * 3600 + moment.minute * 60 - (int(offset.total_seconds()) if offset else 0)) % DAY
