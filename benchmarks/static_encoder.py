"""An encoder that costs almost nothing, so that a benchmark sees the machinery and not the network."""

from tdaflow.encoders.registry import ALIASES


def save_static_encoder(folder, dimensions=64):
    """A sentence's vector is the mean of the first numbers of MiniLM's token embeddings."""
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer.modules import StaticEmbedding

    minilm = SentenceTransformer(ALIASES["minilm"], device="cpu")
    weights = minilm[0].auto_model.embeddings.word_embeddings.weight.detach()[:, :dimensions].clone()
    SentenceTransformer(modules=[StaticEmbedding(minilm.tokenizer, weights)]).save(str(folder))
    return folder
