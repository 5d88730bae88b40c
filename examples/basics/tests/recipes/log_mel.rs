use crate::{Outcome, open};
use shapewise::prelude::*;
use shapewise_examples::recipes::log_mel::{Frame, Freq, Lag, LogMel, Mel, T};

axes! { B }

#[test]
pub fn the_features_match_whispers() -> Outcome {
    let file = open("log_mel-whisper")?;
    let (audio, expected): (Tensor![B, T], Tensor![B, Mel, Frame]) =
        (file.get("audio")?, file.get("features")?);
    assert_close!(LogMel::whisper(&Device::cpu()).forward(&audio), expected, rtol = 0.0, atol = 1e-4);
    Ok(())
}

#[test]
pub fn the_filters_the_features_and_their_gradient_match_pytorch() -> Outcome {
    for (name, size, hop) in [("log_mel", 20, 6), ("log_mel-equal", 14, 4)] {
        let file = open(name)?;
        let (filters, expected): (Tensor![Mel, Freq], Tensor![B, Mel, Frame]) =
            (file.get("filters")?, file.get("features")?);
        let front_end = LogMel::new(4000.0, Lag::of(size), hop, filters.axis(Mel), &Device::cpu());
        assert_close!(front_end.filters, filters, rtol = 1e-6, atol = 1e-12);

        let (audio, slope): (Tensor![B, T], Tensor![B, T]) = (file.get("audio")?, file.get("slope")?);
        let audio = audio.requires_grad();
        let features = front_end.forward(&audio);
        assert_close!(features, expected, rtol = 0.0, atol = 1e-5);
        assert_close!(features.square().sum_all().backward().of(&audio), slope, rtol = 1e-4, atol = 1e-4);
    }
    Ok(())
}
