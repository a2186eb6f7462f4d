"""Tokenizers from the vocabularies of GGUF files, and text as a stream."""

import numpy as np
import pytest
import samebits as sb

BYTES = [f"<0x{byte:02X}>" for byte in range(256)]
PIECES = ["▁", "a", "b", "c", "bc", "ab", "▁a", "▁abc"]


def tokenizer(**entries):
    return sb.llm.tokenizer.from_gguf({f"tokenizer.ggml.{k}": v for k, v in entries.items()})


def sentence_pieces(**changes):
    tokens = ["<unk>", "<s>", "<end>", *BYTES, *PIECES]
    entries = {
        "model": "llama",
        "tokens": tokens,
        "token_type": [2, 3, 3] + [6] * 256 + [1] * len(PIECES),
        "scores": [-float(i) for i in range(len(tokens))],
        "bos_token_id": 1,
    }
    return tokenizer(**entries | changes), tokens


def test_sentence_pieces_join_by_their_scores_and_fall_back_on_bytes():
    made, tokens = sentence_pieces()
    ids = made.encode("abc ab é")
    wanted = ["<s>", "▁abc", "▁", "ab", "▁", "<0xC3>", "<0xA9>"]
    assert [tokens[i] for i in ids] == wanted
    assert made.decode([*ids, 9999]) == "abc ab é"
    bare, _ = sentence_pieces(add_space_prefix=False, add_bos_token=False)
    assert [tokens[i] for i in bare.encode("abc")] == ["a", "bc"]


@pytest.mark.parametrize(
    "rule, wanted",
    [
        ("llama-bpe", ["<s>", "11", "1", "2", "2"]),
        ("qwen2", ["1", "1", "1", "2", "2"]),
        ("smollm", ["1", "1", "1", "2", "2"]),
        ("gpt-2", ["11", "12", "2"]),
    ],
)
def test_byte_pairs_cut_numbers_by_their_rule(rule, wanted):
    tokens = ["<s>", "1", "2", "12", "11"]
    entries = {"tokens": tokens, "token_type": [3, 1, 1, 1, 1], "merges": ["1 2", "1 1"]}
    made = tokenizer(model="gpt2", pre=rule, bos_token_id=0, **entries)
    assert [tokens[i] for i in made.encode("11122")] == wanted


@pytest.mark.parametrize("kind", [3, 4], ids=["control", "user defined"])
def test_a_marker_can_stay_text(kind):
    made, _ = sentence_pieces(token_type=[2, 3, kind] + [6] * 256 + [1] * len(PIECES))
    assert 2 in made.encode("a<end>")
    ids = made.encode("a<end>", control_tokens=False)
    assert 2 not in ids and made.decode(ids) == "a<end>"


def test_a_stream_gives_whole_characters_and_keeps_its_spaces():
    made, tokens = sentence_pieces()
    stream = sb.llm.text_stream(made, made.encode("ab"))
    added = ["▁a", "<0xC3>", "<0xA9>", "<end>", "▁a", "<0xC3>"]
    assert [stream.add(tokens.index(token)) for token in added] == [" a", "", "é", "", " a", ""]
    assert stream.finish() == "\N{REPLACEMENT CHARACTER}"


def test_a_stream_ends_before_a_stop_and_holds_back_its_start():
    made, tokens = sentence_pieces()
    stream = sb.llm.text_stream(made, stop=["bca", "c a", "abcab"])
    added = ["▁a", "b", "▁", "ab", "c", "ab", "c"]
    assert [stream.add(tokens.index(x)) for x in added] == ["", "", "ab ", "", "", "", ""]
    assert stream.has_stopped and stream.finish() == ""
    stream = sb.llm.text_stream(made, stop="bca")
    assert (stream.add(tokens.index("▁abc")), stream.finish()) == ("a", "bc")


def test_a_stream_of_any_tokens_is_their_text(chat_model):
    random = np.random.default_rng(1)
    for tokens in random.integers(0, 264, (200, 30)).tolist():
        stream = sb.llm.text_stream(chat_model.tokenizer)
        text = "".join(map(stream.add, tokens)) + stream.finish()
        assert text == chat_model.tokenizer.decode(tokens)


def test_a_vocabulary_that_we_cannot_follow_is_named():
    for changes, message in [
        ({"model": "bert"}, "the file's tokenizer is 'bert'"),
        ({"model": "gpt2", "pre": "falcon"}, "cuts text as 'falcon'"),
        ({"scores": [1.0]}, "scores does not fit"),
        ({"bos_token_id": 9999}, "bos_token_id is no token"),
        ({"tokens": None}, "tokenizer.ggml.tokens"),
    ]:
        with pytest.raises(sb.error, match=message):
            sentence_pieces(**changes)
    with pytest.raises(sb.error, match="no proper Unicode"):
        sentence_pieces()[0].encode("\udc80")
