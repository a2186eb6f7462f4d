import torch
from report import report
from transformers import AutoModelForCausalLM, AutoTokenizer, set_seed

NAME = "HuggingFaceTB/SmolLM2-135M-Instruct"
tokenizer = AutoTokenizer.from_pretrained(NAME, padding_side="left")
model = AutoModelForCausalLM.from_pretrained(NAME, dtype=torch.float32)
prompts = tokenizer(["The capital of France is", "Once"], return_tensors="pt", padding=True)
greedy = model.generate(
    **prompts, max_new_tokens=4, output_logits=True, return_dict_in_generate=True
)
set_seed(1)
options = {"do_sample": True, "top_p": 0.9, "top_k": 40, "repetition_penalty": 1.2}
report([greedy.sequences, *greedy.logits], [model.generate(**prompts, max_new_tokens=4, **options)])
