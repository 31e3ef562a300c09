//! A BERT sentence encoder with mean pooling. Texts are laid end to end, so that no time goes into padding.

use std::collections::HashMap;
use std::path::Path;

use candle_core::{DType, Device, Module, Result, Tensor};
use candle_nn::{LayerNorm, Linear};
use serde::Deserialize;
use tokenizers::{Tokenizer, TruncationParams};

/// What all-MiniLM-L6-v2 was published to take.
const MAX_TOKENS: usize = 256;

#[derive(Deserialize)]
struct Config {
    model_type: String,
    num_hidden_layers: usize,
    num_attention_heads: usize,
    layer_norm_eps: f64,
}

struct Layer {
    /// Query, key and value.
    projections: [Linear; 3],
    attended: (Linear, LayerNorm),
    widen: Linear,
    narrow: (Linear, LayerNorm),
}

pub(crate) struct Bert {
    tokenizer: Tokenizer,
    words: Tensor,
    /// With the embedding of the first segment added.
    positions: Tensor,
    norm: LayerNorm,
    layers: Vec<Layer>,
    heads: usize,
}

fn foreign(error: impl std::fmt::Display) -> candle_core::Error {
    candle_core::Error::Msg(error.to_string())
}

impl Bert {
    #[allow(clippy::disallowed_methods, reason = "the folder is toolrack's own, or named by the settings")]
    pub fn load(folder: &Path) -> Result<Self> {
        let config: Config = serde_json::from_slice(&std::fs::read(folder.join("config.json"))?).map_err(foreign)?;
        if config.model_type != "bert" || config.num_attention_heads == 0 {
            return Err(foreign("it is not a BERT model"));
        }
        let mut tokenizer = Tokenizer::from_file(folder.join("tokenizer.json")).map_err(foreign)?;
        let truncation = TruncationParams { max_length: MAX_TOKENS, ..Default::default() };
        tokenizer.with_padding(None).with_truncation(Some(truncation)).map_err(foreign)?;

        let all: HashMap<String, Tensor> =
            candle_core::safetensors::load(folder.join("model.safetensors"), &Device::Cpu)?;
        let tensor = |name: String| {
            let found = all.get(&name).or_else(|| all.get(&format!("bert.{name}")));
            found.ok_or_else(|| foreign(format_args!("it has no {name}")))?.to_dtype(DType::F32)
        };
        let pair = |name: &str| Result::Ok((tensor(format!("{name}.weight"))?, tensor(format!("{name}.bias"))?));
        let linear = |name: &str| pair(name).map(|(weight, bias)| Linear::new(weight, Some(bias)));
        let norm = |name: &str| pair(name).map(|(weight, bias)| LayerNorm::new(weight, bias, config.layer_norm_eps));
        let output =
            |name: String| Result::Ok((linear(&format!("{name}.dense"))?, norm(&format!("{name}.LayerNorm"))?));
        let layer = |number| {
            let layer = format!("encoder.layer.{number}");
            let [query, key, value] =
                ["query", "key", "value"].map(|part| linear(&format!("{layer}.attention.self.{part}")));
            Ok(Layer {
                projections: [query?, key?, value?],
                attended: output(format!("{layer}.attention.output"))?,
                widen: linear(&format!("{layer}.intermediate.dense"))?,
                narrow: output(format!("{layer}.output"))?,
            })
        };
        let table = |name: &str| tensor(format!("embeddings.{name}_embeddings.weight"));
        Ok(Self {
            tokenizer,
            words: table("word")?,
            positions: table("position")?.broadcast_add(&table("token_type")?.get(0)?)?,
            norm: norm("embeddings.LayerNorm")?,
            layers: (0..config.num_hidden_layers).map(layer).collect::<Result<_>>()?,
            heads: config.num_attention_heads,
        })
    }

    pub fn embed(&self, texts: &[String]) -> Result<Vec<Vec<f32>>> {
        let (mut ids, mut positions, mut spans) = (Vec::new(), Vec::new(), Vec::new());
        for text in texts {
            let encoded = self.tokenizer.encode_fast(text.as_str(), true).map_err(foreign)?;
            spans.push((ids.len(), encoded.len()));
            ids.extend_from_slice(encoded.get_ids());
            positions.extend(0..encoded.len() as u32);
        }
        let pick = |table: &Tensor, places: Vec<u32>| table.index_select(&Tensor::new(places, &Device::Cpu)?, 0);
        let mut state = self.norm.forward(&(pick(&self.words, ids)? + pick(&self.positions, positions)?)?)?;
        let add = |(linear, norm): &(Linear, LayerNorm), change: Tensor, state: Tensor| {
            norm.forward(&(linear.forward(&change)? + state)?)
        };
        for layer in &self.layers {
            let [query, key, value] = layer.projections.each_ref().map(|projection| projection.forward(&state));
            let projected = [query?, key?, value?];
            let attended = spans.iter().map(|&span| self.attend(&projected, span)).collect::<Result<Vec<_>>>()?;
            state = add(&layer.attended, Tensor::cat(&attended, 0)?, state)?;
            state = add(&layer.narrow, layer.widen.forward(&state)?.gelu_erf()?, state)?;
        }
        spans.into_iter().map(|(start, length)| state.narrow(0, start, length)?.mean(0)?.to_vec1()).collect()
    }

    /// Self-attention within one text.
    fn attend(&self, projected: &[Tensor; 3], (start, length): (usize, usize)) -> Result<Tensor> {
        let by_head = |all: &Tensor| {
            all.narrow(0, start, length)?.reshape((length, self.heads, ()))?.transpose(0, 1)?.contiguous()
        };
        let [query, key, value] = projected.each_ref().map(by_head);
        let query = query?;
        let weights = (query.matmul(&key?.t()?)? / (query.dim(2)? as f64).sqrt())?;
        candle_nn::ops::softmax_last_dim(&weights)?.matmul(&value?)?.transpose(0, 1)?.reshape((length, ()))
    }
}
