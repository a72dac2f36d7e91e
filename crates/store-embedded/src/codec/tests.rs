//! Seeded round trips, and the sizes that typical columns must reach.

use fastrand::Rng;
use loopscope_model::{Exemplar, Sample, UnixMillis};
use loopscope_store::conformance::{Generator, exact};

use super::bytes::{Malformed, Put, Reader};
use super::columns::{self, Columns, Decoded};
use super::packed::{self, Packer};
use super::rows::{self, RowCodec};
use super::{Layout, floats, ints};

type Encode = fn(&mut [i64], &mut Vec<u8>);
type Decode = fn(&mut Reader<'_>, &mut [i64]);

/// Returns the size in bytes.
fn round_trip(values: &[i64], encode: Encode, decode: Decode, seed: u64) -> usize {
    let (mut bytes, mut back) = (Vec::new(), vec![7; values.len()]);
    encode(&mut values.to_vec(), &mut bytes);
    let mut reader = Reader::new(&bytes);
    decode(&mut reader, &mut back);
    assert_eq!((reader.finish(), &back[..]), (Ok(()), values), "seed {seed}");
    bytes.len()
}

/// Noise of any width, summed up to twice, with a divisor, held values and outliers.
fn column(random: &mut Rng) -> Vec<i64> {
    let length = random.choice([0, 1, 2, 3, 9, 240, 257, 258, 700]).unwrap();
    let (shift, order, divisor) =
        (random.u32(..64), random.usize(..3), random.choice([1, 1, 15, 1 << 29, i64::MIN]).unwrap());
    let (held, outliers) = (random.choice([0, 100, 250]).unwrap(), random.choice([0, 3, 60]).unwrap());
    let mut sums = [0i64; 3];
    let next = |_| {
        sums[0] = if random.u8(..) < held { 0 } else { (random.i64(..) >> shift) / random.i64(1..9) };
        sums[1] = sums[1].wrapping_add(sums[0]);
        sums[2] = sums[2].wrapping_add(sums[1]);
        let outlier = random.choice([i64::MIN, i64::MAX, 1 << 40]).filter(|_| random.u8(..) < outliers);
        outlier.unwrap_or(sums[order].wrapping_mul(divisor))
    };
    (0..length).map(next).collect()
}

#[test]
fn integers_come_back() {
    for seed in 0..3000 {
        round_trip(&column(&mut Rng::with_seed(seed)), ints::encode, ints::decode, seed);
    }
}

#[test]
fn floats_come_back_bit_for_bit() {
    for seed in 0..2000 {
        let mut it = Generator::new(seed);
        let (scale, odd) = (it.pick(&[1.0, 10.0, 1e3, 1e12, 3.0]), it.pick(&[0, 4, 255]));
        let float = |value| if it.random.u8(..) < odd { it.float() } else { value as f64 / scale };
        let bits: Vec<i64> =
            column(&mut Rng::with_seed(seed)).into_iter().map(float).map(|it| it.to_bits() as i64).collect();
        if !bits.is_empty() {
            round_trip(&bits, floats::encode, floats::decode, seed);
        }
    }
}

#[test]
fn typical_columns_take_little_more_than_their_entropy() {
    let bits_each = |mut next: Box<dyn FnMut(&mut Rng) -> f64>| {
        let mut random = Rng::with_seed(1);
        let bits: Vec<i64> = (0..240).map(|_| next(&mut random).to_bits() as i64).collect();
        round_trip(&bits, floats::encode, floats::decode, 1) as f64 * 8.0 / 240.0
    };
    let (mut counter, mut held) = (1e9, 0.5);
    assert!(bits_each(Box::new(|_| 2619.0)) < 0.2);
    assert!(bits_each(Box::new(|random| f64::from(random.u32(400_000..465_536)) / 1e3)) < 16.6);
    assert!(bits_each(Box::new(|random| f64::from(1.0 + random.f32()))) < 23.9);
    let count = move |random: &mut Rng| {
        counter += f64::from(random.u8(100..116));
        counter
    };
    assert!(bits_each(Box::new(count)) < 4.6);
    let hold = move |random: &mut Rng| {
        held = if random.u8(..10) == 0 { 1.0 + random.f64() } else { held };
        held
    };
    assert!(bits_each(Box::new(hold)) < 8.0);
}

/// Also gives the bits that a record took.
fn packed_and_back<R: Layout>(records: &[R]) -> (Vec<R>, f64) {
    let (mut packer, mut words, mut back) = (Packer::default(), Vec::new(), Vec::new());
    records.iter().for_each(|record| packer.write(record, |word| words.push(word)));
    words.push(packer.last_word());
    packed::decode(&words, records.len() as u32, &mut back);
    (back, words.len() as f64 * 64.0 / records.len() as f64)
}

#[test]
fn packed_samples_come_back_whatever_their_widths() {
    for seed in 0..1000 {
        let mut random = Rng::with_seed(seed);
        let as_float: fn(i64) -> f64 = match seed % 4 {
            0 => |value| value as f64,
            1 => |value| value as f64 / 1e3,
            2 => |value| f64::from(f32::from_bits(value as u32)),
            _ => |value| f64::from_bits(value as u64),
        };
        let sample = |value: i64| Sample { time: UnixMillis(value), value: as_float(value) };
        let samples: Vec<Sample> = column(&mut random).into_iter().map(sample).collect();
        let bits = |sample: &Sample| sample.value.to_bits();
        assert_eq!(exact(&packed_and_back(&samples).0, bits), exact(&samples, bits), "seed {seed}");
    }
}

#[test]
fn typical_samples_take_few_bits_in_the_head() {
    let bits_each = |next: fn(i64, &mut Rng) -> f64| {
        let mut random = Rng::with_seed(1);
        let sample = |at| Sample { time: UnixMillis(1_798_156_800_000 + at * 15_000), value: next(at, &mut random) };
        packed_and_back(&(0..480).map(sample).collect::<Vec<_>>()).1
    };
    assert!(bits_each(|_, _| 2619.0) < 3.0);
    assert!(bits_each(|_, random| f64::from(random.u32(400_000..465_536)) / 1e3) < 22.0);
    assert!(bits_each(|_, random| f64::from(1.0 + random.f32())) < 29.0);
    let one_nan = |at, random: &mut Rng| if at == 9 { f64::NAN } else { f64::from(random.u8(60..76)) };
    assert!(bits_each(one_nan) < 12.0);
}

fn records_come_back<R: Layout>(make: fn(&mut Generator) -> R, bits: fn(&R) -> u64) {
    for seed in 0..40 {
        let mut it = Generator::new(seed);
        let records: Vec<R> = (0..it.pick(&[1, 2, 30, 300])).map(|_| make(&mut it)).collect();

        let (mut codec, mut bytes, mut back) = (RowCodec::default(), Vec::new(), Vec::new());
        records.iter().for_each(|record| codec.write(record, &mut bytes));
        rows::decode(&bytes, &mut back).unwrap();
        assert_eq!(exact(&back, bits), exact(&records, bits), "rows of seed {seed}");

        assert_eq!(exact(&packed_and_back(&records).0, bits), exact(&records, bits), "packed of seed {seed}");

        let (mut columns, mut axis, mut values, mut back) = (Columns::default(), Vec::new(), Vec::new(), Vec::new());
        columns.fill(&records);
        columns.encode_axis::<R>(&mut axis);
        columns.encode_values::<R>(&mut values);
        let axis = Decoded::axis::<R>(&axis).unwrap();
        columns::decode(&axis, &values, &mut back).unwrap();
        assert_eq!(exact(&back, bits), exact(&records, bits), "columns of seed {seed}");
        assert!(columns::decode(&axis, &values[..values.len() - 1], &mut back).is_err(), "cut columns of seed {seed}");
    }
}

#[test]
fn every_kind_of_record_comes_back() {
    records_come_back(Generator::sample, |sample| sample.value.to_bits());
    records_come_back(Generator::histogram_sample, |sample| sample.histogram.fingerprint());
    records_come_back(Generator::exemplar, |exemplar| exemplar.value.to_bits());
    records_come_back(Generator::observation, |observation| observation.value.to_bits());
    records_come_back(Generator::step, |point| point.value.to_bits());
    records_come_back(Generator::point, |_| 0);
}

#[test]
fn a_list_longer_than_its_bytes_is_refused_before_it_is_allocated() {
    let (mut row, mut values, mut back) = (vec![0, 0], vec![2, 0, 2], Vec::<Exemplar>::new());
    row.put_signed(1 << 40);
    assert_eq!(rows::decode(&row, &mut back), Err(Malformed));
    values.put_signed(1 << 40);
    assert_eq!(columns::decode(&Decoded::axis::<Exemplar>(&[2, 0]).unwrap(), &values, &mut back), Err(Malformed));
}
