//! A BERT sentence encoder with mean pooling. Texts are laid end to end, so that no time goes into padding.

use std::collections::HashMap;
use std::path::Path;

use candle_core::{DType, Device, Module, Result, Tensor};
use candle_nn::{LayerNorm, Linear};
use serde::Deserialize;
use tokenizers::{Tokenizer, TruncationParams};

/// What all-MiniLM-L6-v2 was published to take.
const MAX_TOKENS: usize = 256;

/// The model's `config.json`.
#[derive(Deserialize)]
struct Config {
    model_type: String,
    num_hidden_layers: usize,
    num_attention_heads: usize,
    layer_norm_eps: f64,
}

/// Where one text lies among the tokens of all.
#[derive(Clone, Copy)]
struct Span {
    start: usize,
    length: usize,
}

impl Span {
    /// The rows of `all` that belong to this text.
    fn rows_of(self, all: &Tensor) -> Result<Tensor> {
        all.narrow(0, self.start, self.length)
    }
}

pub(super) struct Bert {
    tokenizer: Tokenizer,
    word_embeddings: Tensor,
    /// With the embedding of the first segment added.
    position_embeddings: Tensor,
    embedding_norm: LayerNorm,
    layers: Vec<Layer>,
}

impl Bert {
    #[allow(clippy::disallowed_methods, reason = "the folder is toolrack's own, or named by the settings")]
    pub fn load(folder: &Path) -> Result<Self> {
        let config = std::fs::read(folder.join("config.json"))?;
        let config: Config = serde_json::from_slice(&config).map_err(candle_error)?;
        if config.model_type != "bert" || config.num_attention_heads == 0 {
            return Err(candle_error("it is not a BERT model"));
        }

        let tokenizer = load_tokenizer(&folder.join("tokenizer.json"))?;
        let tensors = candle_core::safetensors::load(folder.join("model.safetensors"), &Device::Cpu)?;
        let weights = Weights { tensors, layer_norm_eps: config.layer_norm_eps };

        let word_embeddings = weights.tensor("embeddings.word_embeddings.weight")?;
        let positions = weights.tensor("embeddings.position_embeddings.weight")?;
        let first_segment = weights.tensor("embeddings.token_type_embeddings.weight")?.get(0)?;
        let position_embeddings = positions.broadcast_add(&first_segment)?;
        let embedding_norm = weights.layer_norm("embeddings.LayerNorm")?;

        let mut layers = Vec::new();
        for number in 0..config.num_hidden_layers {
            layers.push(Layer::load(&weights, &format!("encoder.layer.{number}"), config.num_attention_heads)?);
        }
        Ok(Self { tokenizer, word_embeddings, position_embeddings, embedding_norm, layers })
    }

    /// A vector for each text.
    pub fn embed(&self, texts: &[String]) -> Result<Vec<Vec<f32>>> {
        let mut token_ids = Vec::new();
        let mut positions = Vec::new();
        let mut spans = Vec::new();
        for text in texts {
            let encoded = self.tokenizer.encode_fast(text.as_str(), true).map_err(candle_error)?;
            spans.push(Span { start: token_ids.len(), length: encoded.len() });
            token_ids.extend_from_slice(encoded.get_ids());
            positions.extend(0..encoded.len() as u32);
        }

        let input = (look_up(&self.word_embeddings, token_ids)? + look_up(&self.position_embeddings, positions)?)?;
        let mut state = self.embedding_norm.forward(&input)?;
        for layer in &self.layers {
            state = layer.forward(state, &spans)?;
        }

        spans.into_iter().map(|span| span.rows_of(&state)?.mean(0)?.to_vec1()).collect()
    }
}

fn load_tokenizer(file: &Path) -> Result<Tokenizer> {
    let mut tokenizer = Tokenizer::from_file(file).map_err(candle_error)?;
    let truncation = TruncationParams { max_length: MAX_TOKENS, ..Default::default() };
    tokenizer.with_padding(None).with_truncation(Some(truncation)).map_err(candle_error)?;
    Ok(tokenizer)
}

fn look_up(table: &Tensor, rows: Vec<u32>) -> Result<Tensor> {
    table.index_select(&Tensor::new(rows, &Device::Cpu)?, 0)
}

fn candle_error(error: impl std::fmt::Display) -> candle_core::Error {
    candle_core::Error::Msg(error.to_string())
}

/// One transformer layer: self-attention, then a feed-forward network.
struct Layer {
    heads: usize,
    query: Linear,
    key: Linear,
    value: Linear,
    attention_output: Residual,
    intermediate: Linear,
    output: Residual,
}

impl Layer {
    fn load(weights: &Weights, name: &str, heads: usize) -> Result<Self> {
        Ok(Self {
            heads,
            query: weights.linear(&format!("{name}.attention.self.query"))?,
            key: weights.linear(&format!("{name}.attention.self.key"))?,
            value: weights.linear(&format!("{name}.attention.self.value"))?,
            attention_output: Residual::load(weights, &format!("{name}.attention.output"))?,
            intermediate: weights.linear(&format!("{name}.intermediate.dense"))?,
            output: Residual::load(weights, &format!("{name}.output"))?,
        })
    }

    /// `state` has a row for each token.
    fn forward(&self, state: Tensor, spans: &[Span]) -> Result<Tensor> {
        let attended = self.attend(&state, spans)?;
        let state = self.attention_output.forward(&attended, state)?;

        let widened = self.intermediate.forward(&state)?.gelu_erf()?;
        self.output.forward(&widened, state)
    }

    /// Self-attention, in which a token sees only its own text.
    fn attend(&self, state: &Tensor, spans: &[Span]) -> Result<Tensor> {
        let queries = self.query.forward(state)?;
        let keys = self.key.forward(state)?;
        let values = self.value.forward(state)?;

        let mut attended = Vec::with_capacity(spans.len());
        for &span in spans {
            let query = self.split_by_head(&queries, span)?;
            let key = self.split_by_head(&keys, span)?;
            let value = self.split_by_head(&values, span)?;

            let head_size = query.dim(2)? as f64;
            let scores = (query.matmul(&key.t()?)? / head_size.sqrt())?;
            let by_head = candle_nn::ops::softmax_last_dim(&scores)?.matmul(&value)?;
            attended.push(by_head.transpose(0, 1)?.reshape((span.length, ()))?);
        }
        Tensor::cat(&attended, 0)
    }

    /// One text's rows, in the shape (head, token, value).
    fn split_by_head(&self, all: &Tensor, span: Span) -> Result<Tensor> {
        let by_token = span.rows_of(all)?.reshape((span.length, self.heads, ()))?;
        by_token.transpose(0, 1)?.contiguous()
    }
}

/// Projects the result of a step, adds it to the state before that step, and normalizes the sum.
struct Residual {
    dense: Linear,
    norm: LayerNorm,
}

impl Residual {
    fn load(weights: &Weights, name: &str) -> Result<Self> {
        let dense = weights.linear(&format!("{name}.dense"))?;
        let norm = weights.layer_norm(&format!("{name}.LayerNorm"))?;
        Ok(Self { dense, norm })
    }

    fn forward(&self, change: &Tensor, state: Tensor) -> Result<Tensor> {
        let sum = (self.dense.forward(change)? + state)?;
        self.norm.forward(&sum)
    }
}

/// The tensors of `model.safetensors`, by name.
struct Weights {
    tensors: HashMap<String, Tensor>,
    layer_norm_eps: f64,
}

impl Weights {
    /// Some files have `bert.` before every name.
    fn tensor(&self, name: &str) -> Result<Tensor> {
        match self.tensors.get(name).or_else(|| self.tensors.get(&format!("bert.{name}"))) {
            Some(tensor) => tensor.to_dtype(DType::F32),
            None => Err(candle_error(format_args!("it has no {name}"))),
        }
    }

    fn linear(&self, name: &str) -> Result<Linear> {
        let weight = self.tensor(&format!("{name}.weight"))?;
        let bias = self.tensor(&format!("{name}.bias"))?;
        Ok(Linear::new(weight, Some(bias)))
    }

    fn layer_norm(&self, name: &str) -> Result<LayerNorm> {
        let weight = self.tensor(&format!("{name}.weight"))?;
        let bias = self.tensor(&format!("{name}.bias"))?;
        Ok(LayerNorm::new(weight, bias, self.layer_norm_eps))
    }
}
