// ANCHOR: axes
use shapewise::prelude::*;
use std::path::Path;

axes! {
    #[independent] B, // the sequences of a batch
    T,                // the positions of a sequence
    Vocab = 20, Context = 6, Hidden = 16, Class = 3,
    H = 2, Dh = 4, D = H * Dh, // the heads, the features of one head, and the model's width
    Role = 3, Qkv = Role * D,  // a query, a key and a value, one after the other
}
// ANCHOR_END: axes

// ANCHOR: module
#[derive(Module)]
struct Classifier {
    embed: nn::Embedding<Vocab, D>,
    position: Tensor![Context, D],
    norm: nn::LayerNorm<D>,
    qkv: nn::Linear<D, Qkv>,
    proj: nn::Linear<D, D>,
    hidden: nn::Linear<D, Hidden>,
    dropout: nn::Dropout,
    output: nn::Linear<Hidden, Class>,
}

impl Classifier {
    fn new(rng: &mut Rng) -> Self {
        Self {
            embed: nn::Embedding::new(Vocab, D, rng),
            position: randn((Context, D), rng).requires_grad(),
            norm: nn::LayerNorm::new(D),
            qkv: nn::Linear::new(D, Qkv, rng),
            proj: nn::Linear::new(D, D, rng),
            hidden: nn::Linear::new(D, Hidden, rng),
            dropout: nn::Dropout::new(0.1),
            output: nn::Linear::new(Hidden, Class, rng),
        }
    }
}
// ANCHOR_END: module

// ANCHOR: forward
impl Classifier {
    fn encode(&self, ids: &Tensor![B, T; i64]) -> Tensor![B, T, D] {
        tensor! {
            let x: [B, T, D] = self.embed.forward(ids) + self.position.take(Context, ids.index(T));
            let qkv = self.qkv.forward(&self.norm.forward(&x));
            let qkv: [Role, B, H, T, Dh] = qkv.split(Qkv, [Role, D]).split(D, [H, Dh]);
            let (q, k, v) = (qkv.select(Role, 0), qkv.select(Role, 1), qkv.select(Role, 2));
            let mixed: [B, T, D] = q.attention(k.twin(T), v.twin(T), Dh, Twin<T>).merge([H, Dh], D);
            x + self.proj.forward(&mixed)
        }
    }

    fn forward(&self, ids: &Tensor![B, T; i64], mode: Mode) -> Tensor![B, Class] {
        tensor! {
            let pooled: [B, D] = self.encode(ids).mean(T);
            let features = self.hidden.forward(&pooled).gelu_tanh();
            self.output.forward(&self.dropout.forward(&features, mode))
        }
    }
}
// ANCHOR_END: forward

// ANCHOR: load
fn load(folder: &Path) -> shapewise::Result<Classifier> {
    let mut model = Classifier::new(&mut seeded(0));
    let names = nn::LoadOptions::new().rename("hidden", "head.0").rename("output", "head.3");
    model.load_from(&Archive::open(folder.join("weights.pt"))?, &names)?;
    Ok(model)
}
// ANCHOR_END: load

// ANCHOR: compare
fn compare(model: &Classifier, sample: &Archive) -> shapewise::Result<()> {
    let ids: Tensor![B, T; i64] = sample.get("ids")?;
    let encoded: Tensor![B, T, D] = sample.get("encoded")?;
    let logits: Tensor![B, Class] = sample.get("logits")?;
    assert_close!(model.encode(&ids), encoded);
    assert_close!(model.forward(&ids, Mode::eval()), logits);
    Ok(())
}
// ANCHOR_END: compare

// ANCHOR: train
axes! { Step }

fn compare_training(model: &mut Classifier, sample: &Archive) -> shapewise::Result<()> {
    let ids: Tensor![B, T; i64] = sample.get("ids")?;
    let labels: Tensor![B; i64] = sample.get("labels")?;
    let losses: Tensor![Step] = sample.get("losses")?;

    let mut optimizer = optim::AdamW::new(0.01);
    for expected in losses.unstack(Step) {
        let loss = model.forward(&ids, Mode::eval()).cross_entropy(&labels, Class);
        assert_close!(loss, expected);
        optimizer.step(model, &loss.backward());
    }
    Ok(())
}
// ANCHOR_END: train

// ANCHOR: check
fn check_port(folder: &Path) -> shapewise::Result<()> {
    let (mut model, sample) = (load(folder)?, Archive::open(folder.join("sample.pt"))?);
    compare(&model, &sample)?;
    compare_training(&mut model, &sample)
}
// ANCHOR_END: check

pub fn main() {
    use std::panic::{AssertUnwindSafe, catch_unwind};

    let folder = Path::new("listings/porting");
    check_port(folder).unwrap();

    let refusal = Classifier::new(&mut seeded(0)).load(folder.join("weights.pt")).unwrap_err();
    let refusal = refusal.to_string().replace('\\', "/").replace("listings/porting/", "");
    assert_eq!(refusal + "\n", include_str!("porting/unmapped.txt"));

    // The page's example of a wrong port: the exact GELU in place of its approximation.
    let (model, sample) = (load(folder).unwrap(), Archive::open(folder.join("sample.pt")).unwrap());
    let pooled = model.encode(&sample.get("ids").unwrap()).mean(T);
    let wrong = model.output.forward(&model.hidden.forward(&pooled).gelu()).detach();
    let logits: Tensor![B, Class] = sample.get("logits").unwrap();
    let failure = catch_unwind(AssertUnwindSafe(|| assert_close!(wrong, logits)));
    let said: String = *failure.unwrap_err().downcast().unwrap();
    // The figures depend on the processor.
    let words = |text: &str| text.trim().replace(|letter: char| letter.is_ascii_digit(), "");
    assert_eq!(words(&said), words(include_str!("porting/wrong_gelu.txt")));
}
