use crate::{Outcome, loaded, open};
use shapewise::prelude::*;
use shapewise_examples::recipes::mlp::Mlp;
use std::path::Path;

axes! { B, T, In = 4, Hidden, Out = 5 }

/// Runs `mlp` at ranks 1 to 3, and with its axis first.
fn check_ranks<H: Axis, O: Axis>(mlp: &Mlp<In, H, O>, x: &Tensor![B, T, In], y: &Tensor![B, T, O]) {
    assert_close!(x.select(B, 1).select(T, 2).lift(In, |x| mlp.forward(x)), y.select(B, 1).select(T, 2));
    assert_close!(mlp.forward(&x.select(B, 1)), y.select(B, 1));
    assert_close!(x.lift(In, |x| mlp.forward(x)), *y);
    assert_close!(x.reorder((In, T, B)).lift(In, |x| mlp.forward(x)), *y);
}

#[test]
pub fn any_axes_at_any_rank_match_pytorch() -> Outcome {
    let (file, rng) = (open("mlp")?, &mut seeded(0));
    let wide = loaded(Mlp::new(In, Hidden::of(6), Out, rng), &file, "wide")?;
    check_ranks(&wide, &file.get("x")?, &file.get("wide_y")?);
    let square = loaded(Mlp::new(In, In, In, rng), &file, "square")?;
    check_ranks(&square, &file.get("x")?, &file.get("square_y")?);
    Ok(())
}

#[test]
fn equal_axes_are_saved_and_loaded() -> Outcome {
    let (file, rng) = (open("mlp")?, &mut seeded(0));
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join("square-mlp.safetensors");
    loaded(Mlp::new(In, In, In, rng), &file, "square")?.save(&path)?;

    let mut again = Mlp::new(In, In, In, rng);
    again.load(&path)?;
    check_ranks(&again, &file.get("x")?, &file.get("square_y")?);

    let error = Mlp::new(In, Hidden::of(4), In, rng).load(&path).unwrap_err().to_string();
    assert!(error.contains("first.weight") && error.contains("Hidden"), "{error}");
    Ok(())
}
