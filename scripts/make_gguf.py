"""Fetches SmolLM2-360M-Instruct and writes it as GGUF, for the test against a real llama-server."""

import json
import os
import sys
import urllib.request
from pathlib import Path

import gguf
import numpy

ADDRESS = os.environ.get("HF_ENDPOINT", "https://huggingface.co") + "/HuggingFaceTB/SmolLM2-360M-Instruct/resolve/main"


def fetch(name: str) -> bytes:
    with urllib.request.urlopen(f"{ADDRESS}/{name}") as response:
        return bytes(response.read())


def write(target: Path) -> None:
    config, tokenizer = json.loads(fetch("config.json")), json.loads(fetch("tokenizer.json"))
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    writer = gguf.GGUFWriter(target, "llama")
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads["q_proj"])
    writer.add_head_count_kv(heads["k_proj"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])

    vocabulary, special = tokenizer["model"]["vocab"], {token["content"] for token in tokenizer["added_tokens"]}
    tokens = sorted(vocabulary, key=vocabulary.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens])
    writer.add_token_merges(
        [pair if isinstance(pair, str) else " ".join(pair) for pair in tokenizer["model"]["merges"]]
    )
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)

    stored = fetch("model.safetensors")
    start = 8 + int.from_bytes(stored[:8], "little")
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, about in json.loads(stored[8:start]).items():
        if own_name := names.get_name(name, try_suffixes=[".weight"]):
            first, end = about["data_offsets"]
            # A bfloat16 is the upper half of a float32.
            halves = numpy.frombuffer(stored, numpy.uint16, (end - first) // 2, start + first)
            values = (halves.astype(numpy.uint32) << 16).view(numpy.float32).reshape(about["shape"])
            if count := heads.get(name.split(".")[-2]):
                # llama.cpp rotates neighbouring dimensions, where the original rotates the halves of a head.
                values = values.reshape(count, 2, -1, values.shape[1]).swapaxes(1, 2).reshape(values.shape)
            writer.add_tensor(own_name, values.astype(numpy.float16) if values.ndim == 2 else values)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    staged = Path(sys.argv[1] + ".part")
    write(staged)
    staged.rename(sys.argv[1])
