// The tutorial's program. `listings/tutorial.rs` runs it, and checks what it prints.

// ANCHOR: all
// ANCHOR: font
use shapewise::prelude::*;

axes! { Digit = 10, Row = 5, Col = 3 }

const FONT: [&str; 5] = [
    "### .#. ### ### #.# ### ### ### ### ###",
    "#.# ##. ..# ..# #.# #.. #.. ..# #.# #.#",
    "#.# .#. ### .## ### ### ### .#. ### ###",
    "#.# .#. #.. ..# ..# ..# #.# .#. #.# ..#",
    "### ### ### ### ..# ### ### .#. ### ###",
];

fn read_font() -> shapewise::Result<Tensor![Row, Digit, Col]> {
    let marks = FONT.concat().replace(' ', "");
    let pixels = marks.chars().map(|mark| if mark == '#' { 1.0 } else { 0.0 }).collect();
    Tensor::from_vec((Row, Digit, Col), pixels)
}
// ANCHOR_END: font

// ANCHOR: batch_axis
axes! { #[independent] B }
// ANCHOR_END: batch_axis

// ANCHOR: photograph
fn photograph(
    font: &Tensor![Row, Digit, Col],
    digits: &Tensor![B; i64],
    rng: &mut Rng,
) -> Tensor![B, Row, Col] {
    tensor! {
        let clean = font.take(Digit, digits);
        [B, Row, Col] = clean + 0.3 * clean.randn_like(rng)
    }
}
// ANCHOR_END: photograph

// ANCHOR: show
fn show(pictures: &Tensor![B, Row, Col]) {
    let shade = |light: f32| ["..", "::", "++", "##"][(light * 4.0).clamp(0.0, 3.0) as usize];
    let strip = |pixels: &Tensor![Col]| pixels.to_vec().into_iter().map(shade).collect();
    for row in pictures.unstack(Row) {
        let strips: Vec<String> = row.unstack(B).iter().map(strip).collect();
        println!("{}", strips.join("   "));
    }
}
// ANCHOR_END: show

// ANCHOR: model
axes! { Pixel = Row * Col, Hidden = 32 }

#[derive(Module)]
struct Reader {
    hidden: nn::Linear<Pixel, Hidden>,
    output: nn::Linear<Hidden, Digit>,
}

impl Reader {
    fn new(rng: &mut Rng) -> Self {
        Self { hidden: nn::Linear::new(Pixel, Hidden, rng), output: nn::Linear::new(Hidden, Digit, rng) }
    }

    // ANCHOR: forward
    fn forward(&self, pictures: &Tensor![B, Row, Col]) -> Tensor![B, Digit] {
        tensor! {
            let pixels: [B, Pixel] = pictures.merge([Row, Col], Pixel);
            let features = self.hidden.forward(&pixels).relu();
            self.output.forward(&features)
        }
    }
    // ANCHOR_END: forward
}
// ANCHOR_END: model

// ANCHOR: read
fn read(reader: &Reader, pictures: &Tensor![B, Row, Col]) -> Tensor![B; i64] {
    let logits = no_grad(|| reader.forward(pictures));
    tensor!(logits.argmax(Digit))
}
// ANCHOR_END: read

// ANCHOR: train
fn train(reader: &mut Reader, font: &Tensor![Row, Digit, Col], rng: &mut Rng) {
    let mut optimizer = optim::AdamW::new(0.003);
    for step in 0..=500 {
        let digits = randint(B::of(256), 0..10, rng);
        let pictures = photograph(font, &digits, rng);
        let loss = reader.forward(&pictures).cross_entropy(&digits, Digit);
        optimizer.step(reader, &loss.backward());
        if step % 100 == 0 {
            println!("step {step:3}: loss {:.1}", loss.item());
        }
    }
}
// ANCHOR_END: train

// ANCHOR: accuracy
fn accuracy(guesses: &Tensor![B; i64], digits: &Tensor![B; i64]) -> f32 {
    tensor!((guesses == digits).cast::<f32>().mean(across(B))).item()
}
// ANCHOR_END: accuracy

// ANCHOR: main_start
fn main() -> shapewise::Result<()> {
    let font = read_font()?;
    println!("{:.0}", font.select(Digit, 4));
    // ANCHOR_END: main_start

    // ANCHOR: main_photograph
    let rng = &mut seeded(0);
    let code = tensor!([B; i64] = [3, 1, 4, 1, 5, 9, 2, 6]);
    let photos = photograph(&font, &code, rng);
    show(&photos);
    // ANCHOR_END: main_photograph

    // ANCHOR: main_model
    let mut reader = Reader::new(rng);
    println!("the model has {} parameters", reader.parameter_count());
    // ANCHOR_END: main_model

    // ANCHOR: main_read
    println!("before training it reads {:?}", read(&reader, &photos).to_vec());
    // ANCHOR_END: main_read

    // ANCHOR: main_train
    train(&mut reader, &font, rng);
    println!("after training it reads {:?}", read(&reader, &photos).to_vec());
    // ANCHOR_END: main_train

    // ANCHOR: main_test
    let digits = randint(B::of(1000), 0..10, rng);
    let guesses = read(&reader, &photograph(&font, &digits, rng));
    // ANCHOR_END: main_test
    // ANCHOR: main_accuracy
    println!("it gets {:.0}% of new pictures right", 100.0 * accuracy(&guesses, &digits));
    // ANCHOR_END: main_accuracy

    // ANCHOR: main_save
    reader.save("reader.safetensors")?;

    let mut restored = Reader::new(rng);
    restored.load("reader.safetensors")?;
    assert_close!(restored.forward(&photos), reader.forward(&photos));
    println!("the restored model reads {:?}", read(&restored, &photos).to_vec());
    // ANCHOR_END: main_save

    // ANCHOR: main_end
    Ok(())
}
// ANCHOR_END: main_end
// ANCHOR_END: all
