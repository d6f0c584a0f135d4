//! Reads `forms.txt`, and runs its instructions.

use crate::driver::*;
use crate::operands::{COLUMNS, Type};

const INPUTS: [&str; COLUMNS] = ["a", "b", "c", "f"];
const BLOCK: usize = 128;

/// One instruction with all its modifiers, or a short sequence.
pub struct Form {
    pub text: String,
    pub main_type: Type,
    /// The type of each input, and of `d` and `e`.
    pub inputs: [Option<Type>; COLUMNS],
    results: [Option<Type>; 2],
    memory: Option<&'static str>,
    statements: String,
}

fn expand(pattern: &str) -> Vec<String> {
    let Some((before, rest)) = pattern.split_once('{') else { return vec![pattern.into()] };
    let (choices, after) = rest.split_once('}').unwrap();
    choices.split(',').flat_map(|choice| expand(&format!("{before}{choice}{after}"))).collect()
}

pub fn all() -> Vec<Form> {
    let lines = include_str!("forms.txt").lines();
    let patterns = lines.filter(|line| !line.is_empty() && !line.starts_with('#'));
    patterns.flat_map(expand).map(Form::new).collect()
}

impl Form {
    fn new(text: String) -> Self {
        let modifiers = text.split(' ').next().unwrap().rsplit('.');
        let names: Vec<&str> = modifiers.filter(|name| Type::named(name).is_some()).collect();
        let main_name = names.first().unwrap_or(&"b32");
        let main_type = Type::named(main_name).unwrap();
        let (mut inputs, mut results) = ([None; COLUMNS], [None; 2]);

        let mut statements = String::new();
        let is_separator = |c| " ,;|!<>".contains(c);
        for piece in text.split_inclusive(is_separator) {
            let word = piece.trim_end_matches(is_separator);
            let (name, ty) = match word.split_once(':') {
                Some((name, "U")) => (name, Type::named(names[1]).unwrap()),
                Some((name, "W")) => (name, Type { bits: 2 * main_type.bits, ..main_type }),
                Some((name, ty)) => (name, Type::named(ty).unwrap()),
                None => (word, main_type),
            };
            let slots = inputs.iter_mut().chain(&mut results);
            match slots.zip(INPUTS.iter().chain(&["d", "e"])).find(|(_, own)| **own == name) {
                Some((slot, _)) => {
                    *slot = Some(ty);
                    statements += &format!("%{name}{}", ty.register_bits());
                }
                None => statements += &word.replace(".T", &format!(".{main_name}")),
            }
            statements += &piece[word.len()..].replace('<', "{").replace('>', "}");
        }
        let memory = ["global", "shared"].into_iter().find(|it| text.contains(&format!("[{it}]")));
        if let Some(space) = memory {
            statements = statements.replace(&format!("[{space}]"), &format!("[%{space}]"));
            inputs[2] = Some(main_type);
            results[1] = Type::named("b64");
        }
        Self { text, main_type, inputs, results, memory, statements }
    }

    /// Loads the inputs, runs the statements, and stores the results as the `position`th pair.
    fn ptx(&self, position: usize, rows: usize, types: &[Type]) -> String {
        let mut lines = Vec::new();
        for (column, (name, ty)) in INPUTS.iter().zip(self.inputs).enumerate() {
            let Some(ty) = ty else { continue };
            let table = types.iter().position(|&known| known == ty).unwrap();
            let offset = (table * COLUMNS + column) * rows * 8;
            lines.push(format!("ld.global.b64 %{name}64, [%in+{offset}]"));
            lines.push(match ty.register_bits() {
                1 => format!("and.b64 %x, %{name}64, 1; setp.ne.u64 %{name}1, %x, 0"),
                64 => continue,
                // After a `cvt` from 64 bits, ptxas 13.0 gives `atom.shared.add.f16x2` the wrong half.
                bits => format!("ld.volatile.global.b{bits} %{name}{bits}, [%in+{offset}]"),
            });
        }
        // Volatile, so that the assembler leaves the work to the memory system.
        lines.extend(self.memory.map(|space| format!("st.volatile.{space}.b64 [%{space}], %c64")));
        if self.text.starts_with("ld.global.nc") {
            let (load, _) = self.statements.split_once('[').unwrap();
            let table = types.iter().position(|&known| known == self.main_type).unwrap();
            lines.push(format!("{load}[%in+{}]", (table * COLUMNS + 2) * rows * 8));
        } else {
            lines.push(self.statements.clone());
        }
        lines.extend(self.memory.map(|space| format!("ld.volatile.{space}.b64 %e64, [%{space}]")));
        for (index, (name, ty)) in ["d", "e"].iter().zip(self.results).enumerate() {
            lines.push(match ty.map(Type::register_bits) {
                None => "mov.b64 %x, 0".into(),
                Some(1) => format!("selp.b64 %x, 1, 0, %{name}1"),
                Some(bits) => format!("cvt.u64.u{bits} %x, %{name}{bits}"),
            });
            lines.push(format!("st.global.b64 [%out+{}], %x", position * rows * 16 + index * 8));
        }
        lines.join(";\n") + ";\n"
    }
}

/// A kernel in which each thread takes one row through all of `forms`.
fn kernel_for(forms: &[Form], rows: usize, types: &[Type]) -> String {
    let registers = ["a", "b", "c", "d", "e", "f"].map(|name| {
        format!(
            ".reg .pred %{name}1; .reg .b16 %{name}16; .reg .b32 %{name}32; .reg .b64 %{name}64;"
        )
    });
    let bodies: String = forms.iter().enumerate().map(|(at, it)| it.ptx(at, rows, types)).collect();
    format!(
        "{HEADER}.visible .entry test(.param .u64 in, .param .u64 out, .param .u64 scratch) {{
        .shared .align 8 .b64 cells[{BLOCK}];
        .reg .b32 %t, %i; .reg .b64 %in, %out, %global, %shared, %x;
        {}
        mov.u32 %t, %tid.x; mov.u32 %i, %ctaid.x; mad.lo.u32 %i, %i, {BLOCK}, %t;
        ld.param.u64 %in, [in]; mad.wide.u32 %in, %i, 8, %in;
        ld.param.u64 %out, [out]; mad.wide.u32 %out, %i, 16, %out;
        ld.param.u64 %global, [scratch]; mad.wide.u32 %global, %i, 8, %global;
        mov.u64 %shared, cells; mad.wide.u32 %shared, %t, 8, %shared;
        {bodies} }}",
        registers.join("\n")
    )
}

/// The operands of every type that some form reads.
pub struct Operands {
    pub rows: usize,
    types: Vec<Type>,
    values: Vec<u64>,
}

impl Operands {
    pub fn new(forms: &[Form], rows: usize) -> Self {
        let (mut types, mut values) = (Vec::new(), Vec::new());
        for ty in forms.iter().flat_map(|form| form.inputs).flatten() {
            if !types.contains(&ty) {
                types.push(ty);
                values.extend((0..COLUMNS).flat_map(|column| ty.column(column, rows)));
            }
        }
        Self { rows, types, values }
    }

    /// What `form` reads in one row.
    pub fn row(&self, form: &Form, row: usize) -> [u64; COLUMNS] {
        std::array::from_fn(|column| {
            let Some(ty) = form.inputs[column] else { return 0 };
            let table = self.types.iter().position(|&known| known == ty).unwrap();
            let value = self.values[(table * COLUMNS + column) * self.rows + row];
            value & u64::MAX >> (64 - ty.register_bits())
        })
    }

    /// The two results of each row of each form, from the current context.
    pub fn run(&self, forms: &[Form]) -> Outcome<Vec<[u64; 2]>> {
        let module = load(&kernel_for(forms, self.rows, &self.types))?;
        let count = forms.len() * self.rows;
        let buffers = [upload(&self.values), allocate(count * 16), allocate(self.rows * 8)];
        shape((self.rows / BLOCK) as u32, BLOCK as u32).run(kernel(module, "test"), &buffers)?;
        let results = download(buffers[1], count);
        buffers.into_iter().try_for_each(|buffer| cu!(cuMemFree_v2(buffer)))?;
        cu!(cuModuleUnload(module)).map(|()| results)
    }
}
