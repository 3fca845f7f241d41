import os
import pickle

import numpy as np
import pytest
import torch
import transformers
from torch import nn

import tdaflow
from flowcore.errors import UserError
from tdaflow.encoders import find_encoder
from tdaflow.encoders.checkpoints import read_state_dict

WORDS = ["<s>", "</s>", "<p>", "</p>", "<unk>", "We", "we", "do", "don", "n't", "'t", "sing", "café", ".", "?"]
SENTENCES = ["We don't sing.", "Zzz café?", "We sing.", "qqq"]
DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU"))]
TOLERANCE = {"cpu": 1e-5, "cuda": 5e-3}  # cuDNN multiplies in TF32


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


def vectors_of(table, text):
    return table[[WORDS.index(word) for word in text.split()]]


@pytest.fixture
def infersent(tmp_path):
    torch.manual_seed(0)
    model, table = nn.ModuleDict({"enc_lstm": nn.LSTM(6, 5, bidirectional=True)}), torch.randn(len(WORDS), 6)
    lines = "".join(f"{word} {' '.join(map(repr, row))}\n" for word, row in zip(WORDS, table.tolist(), strict=True))
    (tmp_path / "GloVe").mkdir()
    (tmp_path / "GloVe" / "glove.840B.300d.txt").write_text(lines + ". . . 1 1 1 1 1 1\n", "utf-8")
    (tmp_path / "crawl-300d-2M.vec").write_text(f"{len(WORDS)} 6\n{lines}", "utf-8")
    for version in (1, 2):
        torch.save(model.state_dict(), tmp_path / f"infersent{version}.pkl", _use_new_zipfile_serialization=False)
    return lambda text: model.enc_lstm(vectors_of(table, text))[0].amax(0).detach()


@pytest.mark.usefixtures("infersent")
def test_infersents_own_layout_is_read_and_each_version_needs_its_own_word_vectors(tmp_path):
    for folder, names in {"encoder": ["infersent1.pkl", "infersent2.pkl"], "fastText": ["crawl-300d-2M.vec"]}.items():
        (tmp_path / folder).mkdir()
        for name in names:
            (tmp_path / name).rename(tmp_path / folder / name)
    for version, name in [(1, "glove.840B.300d.txt"), (2, "crawl-300d-2M.vec")]:
        assert find_encoder(f"infersent:{tmp_path}/encoder/infersent{version}.pkl").files[1].name == name
    (tmp_path / "fastText" / "crawl-300d-2M.vec").unlink()
    with pytest.raises(UserError, match="no file of fastText vectors, which InferSent 2 needs"):
        find_encoder(f"infersent:{tmp_path}/encoder/infersent2.pkl")


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    ("version", "tokens"),
    [
        (1, ["<s> We do n't sing . </s>", "<s> café ? </s>", "<s> We sing . </s>", "<s> </s>"]),
        (2, ["<p> We don 't sing . </p>", "<p> café ? </p>", "<p> We sing . </p>", "<p> </p>"]),
    ],
)
def test_infersent_pools_each_sentence_alone_over_its_known_words(infersent, tmp_path, version, tokens, device):
    vectors = tdaflow.load_encoder(f"infersent:{tmp_path}/infersent{version}.pkl", device).encode(SENTENCES)
    np.testing.assert_allclose(vectors, torch.stack(list(map(infersent, tokens))), atol=TOLERANCE[device])


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("layers", [1, 2])
def test_gensen_joins_the_final_states_backward_first(tmp_path, layers, device):
    torch.manual_seed(0)
    parts = {"src_embedding": nn.Embedding(len(WORDS), 6), "encoder": nn.GRU(6, 5, layers, bidirectional=True)}
    torch.save(nn.ModuleDict(parts).state_dict(), tmp_path / "nli_large.model")
    vocabulary = {"word2id": {word: row for row, word in enumerate(WORDS)}, "id2word": dict(enumerate(WORDS))}
    (tmp_path / "nli_large_vocab.pkl").write_bytes(pickle.dumps(vocabulary, protocol=0))
    vectors = tdaflow.load_encoder(f"gensen:{tmp_path}", device).encode(SENTENCES)
    tokens = ["<s> we do n't sing . </s>", "<s> <unk> café ? </s>", "<s> we sing . </s>", "<s> <unk> </s>"]
    for vector, text in zip(vectors, tokens, strict=True):
        outputs = parts["encoder"](vectors_of(parts["src_embedding"].weight, text))[0].detach()
        np.testing.assert_allclose(vector, torch.cat([outputs[0, 5:], outputs[-1, :5]]), atol=TOLERANCE[device])


@pytest.mark.parametrize("trapped", ["a.model", "a_vocab.pkl"])
def test_a_checkpoint_cannot_run_code(tmp_path, trapped):
    torch.save({}, tmp_path / "a.model")
    (tmp_path / "a_vocab.pkl").write_bytes(pickle.dumps({}))
    (tmp_path / trapped).write_bytes(pickle.dumps({"word2id": Trap(tmp_path / "sprung")}, protocol=2))
    with pytest.raises(UserError, match=trapped):
        tdaflow.load_encoder(f"gensen:{tmp_path}")
    assert not (tmp_path / "sprung").exists()


def test_use_runs_an_export_that_takes_strings(tmp_path):
    import onnx.parser

    model = onnx.parser.parse_model("""
        <ir_version: 9, opset_import: ["" : 17, "ai.onnx.contrib" : 1]>
        use (string[n] inputs) => (float[n, 2] outputs)
        <int64 buckets = {3}, float[3, 2] table = {1, 0, 0, 1, 1, 1}> {
            rows = ai.onnx.contrib.StringToHashBucketFast(inputs, buckets)
            outputs = Gather(table, rows)
        }""")
    onnx.save(model, tmp_path / "use.onnx")
    encoder, sentences = tdaflow.load_encoder(f"use:{tmp_path}"), [f"{'word ' * (k % 7)}{k}" for k in range(70)]
    vectors = encoder.encode(sentences)
    assert set(map(tuple, vectors)) == {(1, 0), (0, 1), (1, 1)}
    np.testing.assert_array_equal(vectors, [encoder.encode([sentence])[0] for sentence in sentences])


def test_bert_is_the_mean_of_the_second_to_last_layer_cut_at_25_tokens():
    name, sentences = "google-bert/bert-base-uncased", ["We sing.", "Whales sing loudly, " * 10]
    tokeniser, model = transformers.AutoTokenizer.from_pretrained(name), transformers.AutoModel.from_pretrained(name)
    vectors, cut = tdaflow.load_encoder("bert", "cpu").encode_and_flag(sentences)
    assert cut.tolist() == [False, True]
    for vector, sentence in zip(vectors, sentences, strict=True):
        tokens = tokeniser(sentence, truncation=True, max_length=25, return_tensors="pt")
        states = model(**tokens, output_hidden_states=True).hidden_states[-2]
        np.testing.assert_allclose(vector, states[0].mean(0).detach(), atol=1e-4)
    assert find_encoder("bert:128").fingerprint != find_encoder("bert").fingerprint


@pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
def test_a_transformer_gives_the_same_vectors_on_a_gpu(tmp_path):
    vocabulary = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS]
    transformers.BertTokenizer(vocab={word: row for row, word in enumerate(vocabulary)}).save_pretrained(tmp_path)
    transformers.BertModel(
        transformers.BertConfig(vocab_size=len(vocabulary), hidden_size=48, num_hidden_layers=2)
    ).save_pretrained(tmp_path)
    on_cpu, on_gpu = (tdaflow.load_encoder(tmp_path, device).encode(SENTENCES) for device in ("cpu", "cuda"))
    np.testing.assert_allclose(on_gpu, on_cpu, atol=1e-4)
    assert torch.cuda.max_memory_allocated() > 0


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("use", "use:PATH, or use use-stand-in"),
        ("use:{}", "tf2onnx"),
        ("gensen:{}", "holds no file of the weights"),
        ("infersent:{}", "both infersent1.pkl and infersent2.pkl"),
        ("infersent:{}/absent", "no such file"),
        ("bert:long", "3 to 512 tokens"),
    ],
)
@pytest.mark.usefixtures("infersent")
def test_what_is_missing_is_named(tmp_path, name, message):
    (tmp_path / "saved_model.pb").touch()
    with pytest.raises(UserError, match=message):
        find_encoder(name.format(tmp_path))


def test_a_checkpoint_of_the_old_format_keeps_shared_storage_and_runs_no_code(tmp_path):
    whole, file = torch.arange(24.0), tmp_path / "old.pkl"
    state = {"a": whole[2:14].view(3, 4).T, "b": nn.Parameter(whole[14:]), "c": torch.ones(2, dtype=torch.half)}
    torch.save(state, file, _use_new_zipfile_serialization=False)
    torch.testing.assert_close(read_state_dict(file), {name: values.float() for name, values in state.items()})
    cut_short = file.read_bytes()[:-6]
    torch.save({"a": Trap(tmp_path / "sprung")}, file, _use_new_zipfile_serialization=False)
    for content in (cut_short, file.read_bytes()):
        file.write_bytes(content)
        with pytest.raises(UserError, match="not a state dict"):
            read_state_dict(file)
    assert not (tmp_path / "sprung").exists()
