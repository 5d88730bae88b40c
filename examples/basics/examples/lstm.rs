//! Tags each digit of a padded sequence by whether it is less than the last, and classifies the sequence by its first
//! digit. The model is in `src/recipes/lstm.rs`.

use shapewise::prelude::*;
use shapewise_examples::options;
use shapewise_examples::recipes::lstm::{B, Batch, Class, Hidden, Sizes, T, Tag, Tagger, Vocab, Word};

fn draw(device: &Device, rng: &mut Rng) -> Batch {
    let words = device.randint((B::of(32), T::of(8)), 0..6, rng);
    let lengths = device.randint(words.axis(B), 1..9, rng);
    let tags = tensor!((words < words.take(T, lengths - 1)).cast::<i64>());
    Batch { classes: words.select(T, 0), words, lengths, tags }
}

fn main() {
    let (device, rng) = (options::device("lstm"), &mut seeded(0));
    let sizes = Sizes {
        vocabulary: Vocab::of(6),
        word: Word::of(8),
        hidden: Hidden::of(16),
        tags: Tag::of(2),
        classes: Class::of(6),
    };
    let (mut model, mut optimizer) = (Tagger::new(sizes, rng), optim::Adam::new(0.02));
    model.move_to(&device);

    let unseen = draw(&device, rng);
    for step in 0..=150 {
        if step % 30 == 0 {
            println!("step {step:3}: loss {:.3}", no_grad(|| model.loss(&unseen, Mode::eval())).item());
        }
        let loss = model.loss(&draw(&device, rng), Mode::train(rng));
        optimizer.step(&mut model, &loss.backward());
    }
}
