//! A bidirectional LSTM on padded sentences. It gives each word a tag, and each sentence a class.

use nn::{Direction, Layers};
use shapewise::prelude::*;

axes! {
    /// The sentences of a batch.
    #[independent]
    pub B,
    /// The words of a sentence, and the padding after them.
    pub T,
    /// The words that there are.
    pub Vocab,
    /// The features of a word.
    pub Word,
    /// The hidden units of one direction.
    pub Hidden,
    /// Those of both directions.
    pub Both = Direction * Hidden,
    /// The tags of a word.
    pub Tag,
    /// The classes of a sentence.
    pub Class,
}

const LAYERS: usize = 2;

/// The size of each axis that the model has weights along.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "the types say it")]
pub struct Sizes {
    pub vocabulary: Extent<Vocab>,
    pub word: Extent<Word>,
    pub hidden: Extent<Hidden>,
    pub tags: Extent<Tag>,
    pub classes: Extent<Class>,
}

/// An embedding, two layers that read in both directions, and two heads.
#[derive(Clone, Debug, Module)]
pub struct Tagger {
    embedding: nn::Embedding<Vocab, Word>,
    lstm: nn::Lstm<Word, Hidden, T, nn::BothWays>,
    tags: nn::Linear<Both, Tag>,
    class: nn::Linear<Both, Class>,
}

impl Tagger {
    /// An untrained model.
    pub fn new(sizes: Sizes, rng: &mut Rng) -> Self {
        let both = Both::of(Direction::LEN * sizes.hidden.len());
        Self {
            embedding: nn::Embedding::new(sizes.vocabulary, sizes.word, rng),
            lstm: nn::Lstm::bidirectional(sizes.word, sizes.hidden, T, LAYERS, rng).dropout(0.1),
            tags: nn::Linear::new(both, sizes.tags, rng),
            class: nn::Linear::new(both, sizes.classes, rng),
        }
    }

    // ANCHOR: model
    /// The logits of each word's tag, and of each sentence's class.
    pub fn forward(
        &self,
        words: &Tensor![B, T; i64],
        lengths: &Tensor![B; i64],
        mode: Mode,
    ) -> (Tensor![B, T, Tag], Tensor![B, Class]) {
        let (outputs, last) = self.lstm.forward_padded(&self.embedding.forward(words), lengths, mode);
        let top: Tensor![Direction, B, Hidden] = last.hidden.select(Layers, LAYERS - 1);
        tensor! {
            let each_word: [B, T, Both] = outputs.merge([Direction, Hidden], Both);
            let sentence: [B, Both] = top.merge([Direction, Hidden], Both);
        }
        (self.tags.forward(&each_word), self.class.forward(&sentence))
    }

    /// The mean loss of the real words, plus that of the sentences.
    pub fn loss(&self, batch: &Batch, mode: Mode) -> Tensor![] {
        let Batch { words, lengths, tags, classes } = batch;
        let (tag_logits, class_logits) = self.forward(words, lengths, mode);
        tensor! {
            let is_real = words.index(T).expand(words.axis(B)) < lengths;
            let total = is_real.if_else(tag_logits.cross_entropy_each(tags, Tag), 0.0).sum_all();
            total / lengths.sum_all().cast::<f32>() + class_logits.cross_entropy(classes, Class)
        }
    }
    // ANCHOR_END: model
}

/// Sentences with their answers. The padding may hold any word and any tag.
#[derive(Clone, Debug)]
pub struct Batch {
    /// Positions on [`Vocab`].
    pub words: Tensor![B, T; i64],
    /// How many words each sentence has.
    pub lengths: Tensor![B; i64],
    /// Positions on [`Tag`].
    pub tags: Tensor![B, T; i64],
    /// Positions on [`Class`].
    pub classes: Tensor![B; i64],
}
