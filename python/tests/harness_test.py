"""lm-evaluation-harness scores a local task through the server, and transformers judges."""

import json

import pytest
from commands import serving
from smollm2_test import NAME

lm_eval = pytest.importorskip("lm_eval", reason="`./dev matrix torch` has lm-evaluation-harness")

CAPITALS = {"France": "Paris", "Japan": "Tokyo", "Italy": "Rome", "Kenya": "Nairobi"}


def results_of(folder, model, arguments, **options):
    """Each request's result, by its task."""
    found = lm_eval.simple_evaluate(
        model,
        arguments,
        task_manager=lm_eval.tasks.TaskManager(include_path=str(folder), include_defaults=False),
        **options,
    )
    return {task: [x["filtered_resps"] for x in all] for task, all in found["samples"].items()}


@pytest.fixture
def tasks(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_DATASETS_CACHE", str(tmp_path / "cache"))
    rows = [{"country": country, "answer": i} for i, country in enumerate(CAPITALS)]
    (tmp_path / "rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
    common = {
        "dataset_path": "json",
        "dataset_kwargs": {"data_files": {"test": str(tmp_path / "rows.jsonl")}},
        "test_split": "test",
        "doc_to_text": "Q: What is the capital of {{country}}?\nA:",
        "doc_to_target": "answer",
        "doc_to_choice": list(CAPITALS.values()),
    }
    for name, own in {
        "choose": {"output_type": "multiple_choice"},
        "write": {
            "output_type": "generate_until",
            "generation_kwargs": {"until": ["."], "max_gen_toks": 16},
        },
    }.items():
        (tmp_path / f"{name}.yaml").write_text(json.dumps(common | own | {"task": name}))
    return tmp_path


def test_the_harness_gets_what_it_gets_from_transformers(tasks):
    judge = {"pretrained": NAME, "dtype": "float32"}
    both = {"tasks": ["choose", "write"]}
    as_chat = {"tasks": ["write"], "apply_chat_template": True}
    wanted = results_of(tasks, "hf", judge, device="cpu", **both)
    with serving(NAME, "--device=cpu", "--cache-dtype=float32") as server:
        url = f"http://127.0.0.1:{server.port}/v1"
        own = {"model": NAME, "base_url": f"{url}/completions"}
        found = results_of(tasks, "local-completions", own, **both)
        crowded = own | {"num_concurrent": 4}
        assert results_of(tasks, "local-completions", crowded, batch_size=3, **both) == found
        own["base_url"] = f"{url}/chat/completions"
        chats = results_of(tasks, "local-chat-completions", own, **as_chat)
    assert chats == results_of(tasks, "hf", judge, device="cpu", **as_chat)
    assert found["write"] == wanted["write"] and "Paris" in found["write"][0][0]
    for ours, theirs in zip(found["choose"], wanted["choose"], strict=True):
        assert [x for x, _ in ours] == pytest.approx([x for x, _ in theirs], abs=1e-3)
        assert [is_greedy for _, is_greedy in ours] == [is_greedy for _, is_greedy in theirs]
