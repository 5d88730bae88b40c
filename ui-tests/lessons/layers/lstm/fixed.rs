use shapewise::prelude::*;

axes! { T = 3, In = 4, Hidden = 2 }

pub fn main() {
    let cell = nn::GruCell::new(In, Hidden, &mut seeded(0));
    let steps = ones((T, In)).unstack(T);
    let last = steps.iter().fold(cell.initial_state(&steps[0]), |state, x| cell.forward(x, &state));
    assert_eq!(last.len(Hidden), 2);
}
