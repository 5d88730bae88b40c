use shapewise::prelude::*;

axes! { In = 4, Out = 2 }

pub fn main() {
    let model = nn::Linear::new(In, Out, &mut seeded(0));
    let path = std::env::temp_dir().join(format!("state_dict_{}.safetensors", std::process::id()));
    model.save(&path).unwrap();
    let mut other = nn::Linear::new(In, Out, &mut seeded(1));
    other.load(&path).unwrap();
    std::fs::remove_file(path).unwrap();
    assert_eq!(other.weight().to_vec(), model.weight().to_vec());
}
