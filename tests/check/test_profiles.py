"""Naming the function behind added time, from profiles written by hand."""

from suite.check.causes import added_seconds, culprits, in_words
from suite.worker.turns import Function


def profile(**functions):
    """Each function is its own seconds and its callees. The first is the outermost, and each is called once."""

    def total(name):
        own, *callees = functions[name]
        return own + sum(map(total, callees))

    def full(name):
        return f"<built-in {name}>" if name.startswith("c_") else f"lib:{name}"

    return {
        full(name): Function(1, own, total(name), {full(each): total(each) for each in callees}, name.startswith("c_"))
        for name, (own, *callees) in functions.items()
    }


def why(base, head):
    return in_words(culprits(base, head), added_seconds(base, head))


BASE = profile(fit=(1, "check", "solve"), check=(1,), solve=(1, "c_dot"), c_dot=(20,))


def test_the_deepest_function_that_grew_is_named_and_noise_in_a_large_one_is_not():
    head = profile(fit=(1, "check", "solve"), check=(5,), solve=(1, "c_dot"), c_dot=(21,))
    assert why(BASE, head) == "80% of the added time is in check (lib), under fit"


def test_compiled_code_is_known_by_its_caller():
    head = profile(fit=(1, "check", "solve"), check=(1,), solve=(1, "c_dot"), c_dot=(40,))
    assert why(BASE, head) == "100% of the added time is in native code called by solve (lib), under fit"


def test_new_work_is_named_where_it_begins_and_a_renamed_function_is_not_blamed():
    head = profile(
        fit=(1, "check", "renamed"), check=(1, "new"), new=(1, "c_sort"), c_sort=(9,), renamed=(1, "c_dot"), c_dot=(20,)
    )
    assert [one.name for one in culprits(BASE, head)] == ["lib:new"]


def test_two_causes_are_both_named_the_larger_first():
    head = profile(fit=(1, "check", "solve"), check=(5,), solve=(7, "c_dot"), c_dot=(20,))
    assert [one.name for one in culprits(BASE, head)] == ["lib:solve", "lib:check"]
