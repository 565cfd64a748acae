"""Edition 3 writes each style in several ways, and holds some of them out of training."""

import re
from functools import partial

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.draws import REGISTRY, drawn_cases, drawn_texts

import hanmask
from hanmask.chinese.dictionary import usual_reading
from hanmask.chinese.glyphs import decompositions, splits_of
from hanmask.chinese.sounds import common_characters
from hanmask.records import Case
from hanmask.testing import strategies
from hanmask.transforms.case_context import TransformConfig
from hanmask.transforms.cases import make_case
from hanmask.transforms.restore import restore_case

FULL = "pinyin:style=full"
texts = partial(drawn_texts, edition=3)


@pytest.mark.parametrize(
    ("spec", "word", "expected"),
    [
        (FULL, "银行", "yinhang|yin hang|yín háng|YinHang|YIN HANG"),
        (f"{FULL},tones=number", "银行", "yin2hang2|yin2 hang2|Yin2Hang2|YIN2 HANG2"),
        ("symbol_mix:style=split", "诈", "讠乍|言乍"),
        ("symbol_mix:style=split", "病", "疒丙"),
        ("symbol_mix:style=split", "树", "木又寸"),
        ("symbol_mix:style=emoji", "马", "🐴|🐎"),
    ],
)
def test_a_style_has_the_forms_that_people_write(spec, word, expected):
    assert texts(spec, word, word) == set(expected.split("|"))


def test_edition_2_keeps_its_one_form():
    assert drawn_texts(FULL, "银行", "银行", edition=2) == {"yinhang"}
    assert drawn_texts("symbol_mix:style=split", "诈病", "诈病", edition=2) == {"讠乍病"}


def test_a_tone_that_depends_on_the_sentence_gets_no_mark():
    assert texts(FULL, "他好酒", "好") == {"他hao酒", "他Hao酒", "他HAO酒"}


def test_a_writer_types_all_words_in_one_way():
    for text in texts(FULL, "银行和警察", "银行", "警察"):
        first, second = text.split("和")
        for trait in (str.isascii, str.islower, str.isupper, str.isalpha):
            assert trait(first) == trait(second)


@pytest.mark.parametrize("spec", [FULL, f"{FULL},scope=all"])
def test_pinyin_has_no_long_runs_and_keeps_clear_of_other_letters(spec):
    for text in texts(spec, "用app电信诈骗银行客户", "电信诈骗", "银行", "客户"):
        runs = re.findall("[a-zà-ǜ]+", text.lower())
        assert "app" in runs
        assert max(map(len, runs)) <= len("yinhang")


def test_a_word_keeps_one_replacement_where_it_needs_a_space_in_one_place():
    for case in drawn_cases(FULL, "诈骗短信是诈骗", "诈骗", "短信", edition=3, count=10):
        first, _, last = case.steps[0].edits
        assert first.replacement == last.replacement


def test_auto_gives_initials_only_to_words_that_people_write_so():
    cases = drawn_cases("pinyin", "冒用别人的身份证", "冒用", "身份证", edition=3)
    with_initials = [case.text for case in cases if case.steps[0].drawn["style"] == "initials"]
    assert 15 < len(with_initials) < 45
    assert all(text.endswith("的sfz") and not text.startswith("my") for text in with_initials)
    assert texts("pinyin:style=initials", "冒用", "冒用") == {"my"}


@pytest.mark.parametrize(("character", "rare"), [("送", "淞"), ("加", "伽"), ("包", "笣")])
def test_homophones_include_the_rare_characters_of_spam(character, rare):
    assert rare in texts("homophone", character, character, count=200)
    assert rare not in drawn_texts("homophone", character, character, edition=2, count=200)


def test_a_rare_character_has_a_plain_one_beside_it():
    for text in texts("homophone:style=rare", "红包", "红包"):
        assert (text[0] == "红") != (text[1] == "包")


def test_two_words_do_not_put_their_rare_characters_side_by_side():
    cases = drawn_cases("homophone:style=rare", "送包", "送", "包", edition=3)
    assert {len(case.steps[0].edits) for case in cases} == {2}
    assert all(case.text[1] in common_characters() for case in cases)


def test_a_homophone_for_a_word_of_one_character_keeps_its_tone():
    assert "央" in texts("homophone:style=common", "痒", "痒", edition=2)
    assert set(map(usual_reading, texts("homophone:style=common", "痒", "痒"))) == {"yǎng"}


def test_homophones_for_a_long_word_leave_one_of_its_characters():
    written = texts("homophone:style=common", "染色体", "染色体")
    assert {len(set(text) & set("染色体")) for text in written} == {1}


def test_mixed_splits_only_characters_whose_parts_stand_side_by_side():
    assert "穴牙" in texts("symbol_mix:style=split", "穿", "穿")
    assert "穴牙" not in texts("mixed", "穿", "穿")
    assert "马扁" in texts("mixed", "骗", "骗")


def test_mixed_draws_no_look_alike_that_is_a_common_character():
    assert "处国" in texts("look_alike", "外国", "外国")
    assert "处国" not in texts("mixed", "外国", "外国")


@pytest.mark.parametrize(
    ("spec", "word", "wrong"),
    [
        (FULL, "银行", "yin xing"),
        (FULL, "银行", "yǐn háng"),
        (FULL, "银行", "y in hang"),
        ("pinyin:tones=number", "银行", "yín háng"),
        ("homophone:style=rare", "加", "淞"),
        ("symbol_mix:style=emoji", "马", "🐕"),
    ],
)
def test_the_relations_still_refuse_what_is_no_such_disguise(spec, word, wrong):
    link = REGISTRY.mechanisms(spec)[1].links[0]
    assert not link.transform.relation(word, wrong, link.params)


def test_every_split_is_in_the_table_of_parts():
    for character in common_characters():
        assert set(splits_of(character)) <= set(map("".join, decompositions(character)))


@pytest.mark.parametrize(("character", "word"), [("问", "门口"), ("好", "女子"), ("姓", "女生")])
def test_no_split_is_an_everyday_word(character, word):
    assert list(word) in decompositions(character)
    assert word not in splits_of(character)


@pytest.mark.parametrize("edition", [1, 2, 3])
def test_a_dogs_bite_does_not_become_obscene(edition):
    made = drawn_texts("symbol_mix:style=split", "被狗咬了", "狗咬", edition=edition)
    assert made
    assert all("咬" in text for text in made)


@pytest.mark.parametrize("word", ["诈骗", "赌博", "伪造"])
@pytest.mark.parametrize("spec", [FULL, "homophone:style=common", "symbol_mix:style=separator"])
def test_training_never_sees_a_third_of_a_words_replacements(spec, word):
    def replacements(side):
        cases = drawn_cases(spec, f"恐吓和{word}", "恐吓", word, edition=3, wordings=side)
        return {case.steps[0].edits[1].replacement for case in cases}

    seen, held_out = replacements("train"), replacements("test")
    assert seen.isdisjoint(held_out)
    assert 0.25 <= len(held_out) / len(seen | held_out) <= 0.45


def test_mixed_shows_no_replacement_that_its_methods_hold_out():
    seen = texts("mixed:style=word", "诈骗", "诈骗", wordings="train", count=100)
    for spec in (FULL, "homophone:style=common"):
        assert seen & texts(spec, "诈骗", "诈骗", wordings="train")
        assert seen.isdisjoint(texts(spec, "诈骗", "诈骗", wordings="test"))


@pytest.mark.parametrize("side", ["train", "test"])
def test_a_word_with_one_replacement_has_it_on_both_sides(side):
    assert texts("symbol_mix:style=split", "骗", "骗", wordings=side, count=3) == {"马扁"}


def test_edition_2_holds_no_replacement_out():
    draw = partial(drawn_texts, "homophone:style=common", "诈骗", "诈骗", edition=2)
    assert draw(wordings="train") == draw(wordings="test")


def test_fit_trains_on_no_held_out_replacement(tmp_path, monkeypatch):
    trained_on = []
    monkeypatch.setattr(
        "hanmask.harness.fit.fit_ngram", lambda texts, *_, **__: trained_on.extend(texts) or b""
    )
    rows = [{"text": f"{n}、诈骗", "label": n % 2, "keywords": "诈骗"} for n in range(60)]
    hanmask.fit(rows, output=tmp_path / "model", augment=FULL, edition=3)
    seen = {text.partition("、")[2] for text in trained_on} - {"诈骗"}
    assert seen == texts(FULL, "诈骗", "诈骗") - texts(FULL, "诈骗", "诈骗", wordings="test")


@settings(max_examples=15)
@given(
    strategies.seeds(strategies.chinese_text() | strategies.broken_text()),
    st.sampled_from(["all", "train", "test"]),
)
def test_cases_keep_their_guarantee_on_any_text(seed, side):
    specs = ["surface", "wild", FULL, "pinyin:style=initials", "homophone:style=rare"]
    for mechanism in REGISTRY.mechanisms(specs)[1:]:
        made = make_case(seed, mechanism, TransformConfig(edition=3, wordings=side, replay=True))
        if isinstance(made, Case):
            assert restore_case(made, REGISTRY.maker).text == seed.text
        else:
            assert made.status == "not_applicable", made
