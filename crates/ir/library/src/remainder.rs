//! Scaling by powers of two, and exact remainders.

use crate::Num;
use crate::exact::{Format, frexp};
use crate::table::flip_sign;

pub fn ldexp<'a>(mut x: Num<'a>, mut n: Num<'a>) -> Num<'a> {
    let format = Format::of(x);
    let least = 1 - format.bias;
    let greatest = format.bias;
    for _ in 0..2 {
        // A step down stops short, so that only the last product can round.
        let step = n.like(0).unless(n.gt(greatest), greatest).unless(n.lt(least), least + format.fraction_bits + 1);
        x = x * format.power_of_two(step);
        n = n - step;
    }
    x * format.power_of_two(n.clamp(least, greatest))
}

/// `|x|` modulo a positive `divisor`. Each round takes off as many bits as a quotient can hold exactly.
fn modulo<'a>(x: Num<'a>, divisor: Num<'a>) -> Num<'a> {
    let is_valid = x.is_finite() & divisor.gt(0.0);
    let first = is_valid.select(x.abs(), f64::NAN);
    first.ge(divisor).then([first], || {
        let reach = frexp(divisor)[1] + (Format::of(x).fraction_bits - 4);
        x.site.repeat([first], |[rest]| {
            let step = ldexp(divisor, (frexp(rest)[1] - reach).max(0));
            let next = (-(rest / step).rint()).fma(step, rest);
            let next = next.unless(next.lt(0.0), next + step);
            // A device that flushes denormals may make no progress, and must still stop.
            (next.ge(divisor) & next.lt(rest), [next])
        })
    })[0]
}

pub fn fmod<'a>(x: Num<'a>, y: Num<'a>) -> Num<'a> {
    modulo(x, y.abs()).copysign(x)
}

/// The remainder, and the sign and low seven bits of the quotient.
pub fn remquo<'a>(x: Num<'a>, y: Num<'a>) -> [Num<'a>; 2] {
    let divisor = y.abs();
    let rest = modulo(x, divisor * 128.0);
    let guess = (rest / divisor).rint();
    let rest = (-guess).fma(divisor, rest).unless(guess.eq(0.0), rest);
    let is_odd = (guess * 0.5).floor().ne(guess * 0.5);
    let is_off = (rest.abs() * 2.0).gt(divisor) | ((rest.abs() * 2.0).eq(divisor) & is_odd);
    let quotient = guess.unless(is_off, guess + x.like(1.0).copysign(rest));
    let rest = rest.unless(is_off, rest - divisor.copysign(rest));
    [flip_sign(rest, x.bits()), flip_sign(quotient.lt(128.0).select(quotient, 0.0), x.bits() ^ y.bits()) + 0.0]
}
