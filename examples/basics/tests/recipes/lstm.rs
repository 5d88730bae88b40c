use crate::{Outcome, assert_same_weights, loaded, open};
use shapewise::prelude::*;
use shapewise_examples::recipes::lstm::{B, Batch, Class, Hidden, Sizes, T, Tag, Tagger, Vocab, Word};

axes! { Step }

const DIFFERENT: [usize; 5] = [11, 4, 3, 7, 8];

fn model([vocabulary, word, hidden, tags, classes]: [usize; 5]) -> Tagger {
    let sizes = Sizes {
        vocabulary: Vocab::of(vocabulary),
        word: Word::of(word),
        hidden: Hidden::of(hidden),
        tags: Tag::of(tags),
        classes: Class::of(classes),
    };
    Tagger::new(sizes, &mut seeded(0))
}

#[test]
pub fn logits_gradients_and_steps_match_pytorch() -> Outcome {
    for (name, sizes) in [("lstm", DIFFERENT), ("lstm-equal", [2; 5])] {
        let file = open(name)?;
        let stored = |prefix| loaded(model(sizes), &file, prefix);
        let (words, lengths) = (file.get("words")?, file.get("lengths")?);
        let batch = Batch { words, lengths, tags: file.get("tags")?, classes: file.get("classes")? };

        let mut tagger = stored("before")?;
        let (tags, classes) = tagger.forward(&batch.words, &batch.lengths, Mode::eval());
        assert_close!(tags, file.get::<(B, T, Tag), f32>("tag_logits")?);
        assert_close!(classes, file.get::<(B, Class), f32>("class_logits")?);
        let grads = tagger.loss(&batch, Mode::eval()).backward();
        for (parameter, expected) in tagger.parameters().iter().zip(stored("grad")?.parameters()) {
            assert_close!(parameter.flat_gradient::<f32>(&grads)?, expected.flat::<f32>()?);
        }

        let (mut optimizer, losses) =
            (optim::Sgd::new(0.3).momentum(0.5), file.get::<(Step,), f32>("losses")?);
        for expected in losses.unstack(Step) {
            let loss = tagger.loss(&batch, Mode::eval());
            assert_close!(loss, expected);
            optimizer.step(&mut tagger, &loss.backward());
        }
        assert_same_weights(&tagger, &stored("after")?)?;
    }
    Ok(())
}

#[test]
fn it_ignores_padding_and_keeps_its_sentences_apart() -> Outcome {
    let (tagger, file) = (model(DIFFERENT), open("lstm")?);
    let (words, lengths): (Tensor![B, T; i64], Tensor![B; i64]) = (file.get("words")?, file.get("lengths")?);
    let is_real = tensor!(words.index(T).expand(words.axis(B)) < lengths);
    assert_ignores_padding(
        |words, is_real| tagger.forward(words, &is_real.cast::<i64>().sum(T), Mode::eval()),
        &words,
        &is_real,
        T,
    );
    assert_independent(|words| tagger.forward(words, &lengths, Mode::eval()), &words, B);
    Ok(())
}
