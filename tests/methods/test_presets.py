"""`Method.with_preset`, which applies the parameters of a MultiXrank configuration."""

import pytest

from kg.methods.rwr import Rwr
from kg.methods.rwr_mh import RwrMh
from loaders import Preset

PARAMETERS = {"restart": 0.4, "delta": {"gene": 0.1, "phenotype": 0.2}}
PRESET = Preset(layers=["ppi"], parameters=PARAMETERS, seeds=[("gene", "A")], eta={"gene": 1.0})


@pytest.mark.parametrize(("uses_preset_seeds", "expected_eta"), [(True, {"gene": 1.0}), (False, None)])
def test_preset_eta_applies_only_to_the_preset_seeds(uses_preset_seeds, expected_eta):
    method = RwrMh().with_preset(PRESET, uses_preset_seeds=uses_preset_seeds)
    assert method.restart == 0.4
    assert method.eta == expected_eta


def test_explicit_parameters_override_the_preset():
    method = RwrMh(restart=0.9, zeta=0.3).with_preset(PRESET, uses_preset_seeds=True)
    assert (method.restart, method.zeta, method.delta) == (0.9, 0.3, {"gene": 0.1})


@pytest.mark.parametrize(("method", "preset"), [(Rwr(), PRESET), (RwrMh(), None)])
def test_method_is_unchanged_without_an_applicable_preset(method, preset):
    assert method.with_preset(preset, uses_preset_seeds=True) is method
