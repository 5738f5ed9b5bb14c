//! The classes of the run time: the files in `java/`, with their `// @` lines filled in, and the wholly regular ones.

use lanewise_renderscript::abi::{self, Field};
use lanewise_renderscript::{ObjectKind, Scalar};

use crate::compile::Checks;
use crate::values::{block, capitalized, element_name, method};
use crate::{Plan, blas, field_packer, library};

macro_rules! files {
    ($($name:ident)*) => { &[$((stringify!($name), include_str!(concat!("../java/", stringify!($name), ".java")))),*] };
}
const FILES: &[(&str, &str)] = files! {
    Algebra Allocation AllocationAdapter BaseObj Bitcode Bitmaps Box Convolution Cubemaps Element Entry Exports Extent
    FieldPacker FixedPoint FrameSink FrameSource Heap Kernel KernelGraph Launch Matrix Matrix2f Matrix3f Matrix4f Memory
    Mipmaps Native NativeWindow Operand Packer Program RenderScript Sampler Script ScriptC ScriptFault ScriptGroup
    ScriptIntrinsic
    ScriptIntrinsic3DLUT ScriptIntrinsicBLAS ScriptIntrinsicBlend ScriptIntrinsicBlur ScriptIntrinsicColorMatrix
    ScriptIntrinsicHistogram ScriptIntrinsicLUT ScriptIntrinsicResize ScriptIntrinsicYuvToRGB ScriptLog Slot Temporaries
    Type View WindowFilter Workers
};

const PRIMITIVES: [&str; 6] = ["byte", "short", "int", "long", "float", "double"];
const BLEND_MODES: &str =
    "Clear Src Dst SrcOver DstOver SrcIn DstIn SrcOut DstOut SrcAtop DstAtop Xor Multiply Add Subtract";

/// Each class's name, and its text after the line of its package.
pub fn classes(plan: &Plan) -> Vec<(String, String)> {
    let line = |line: &str| match line.trim().strip_prefix("// @") {
        Some(mark) => members(mark, plan)[1..].to_owned(),
        None => line.to_owned(),
    };
    let filled =
        |&(name, text): &(&str, &str)| (name.to_owned(), text.split_inclusive('\n').skip(2).map(line).collect());
    FILES.iter().map(filled).chain(regular_classes()).chain([constants(plan)]).collect()
}

fn regular_classes() -> impl Iterator<Item = (String, String)> {
    let vectors = PRIMITIVES.into_iter().flat_map(|primitive| (2..=4).map(move |count| vector(primitive, count)));
    let exceptions = ["Runtime", "IllegalArgument", "InvalidState", "Driver"].map(exception);
    vectors.chain(exceptions).chain([3, 5].map(convolution))
}

pub fn has_class(name: &[u8]) -> bool {
    FILES.iter().any(|(own, _)| own.as_bytes() == name) || regular_classes().any(|(own, _)| own.as_bytes() == name)
}

fn members(mark: &str, plan: &Plan) -> String {
    match mark {
        "elements" => elements(),
        "samplers" => samplers(),
        "array copies" => array_copies(),
        "blas routines" => blas::routines(),
        "blend modes" => BLEND_MODES.split(' ').map(blend_mode).collect(),
        "packed numbers" => field_packer::numbers(),
        "packed objects" => field_packer::objects(),
        "raw resource" => raw_resource(plan),
        "variables by slot" => field_packer::variables_by_slot(),
        "window filter" => window_filter(),
        _ => matrix(mark.strip_prefix("matrix ").expect("there is no other mark")),
    }
}

fn raw_resource(plan: &Plan) -> String {
    let statement = match plan.has_bitcode {
        true => "return resources.openRawResource(id);",
        false => {
            "throw new RSRuntimeException(\"`lanewise android` saw no bitcode: give it the app's libraries too\");"
        }
    };
    block(1, "private static InputStream open(Resources resources, int id)", &[statement.to_owned()])
}

fn elements() -> String {
    use Scalar::*;
    let factory = |name: &str, value: String| {
        method(&format!("static Element {name}(RenderScript rs)"), &format!("return {value}"))
    };
    let plain = |name: &str, ty: &str, count: u32| factory(name, format!("of(rs, DataType.{ty}, {count})"));
    let number = |(scalar, count): (Scalar, u32)| {
        let kind = if scalar.is_float() { "FLOAT" } else { ["UNSIGNED", "SIGNED"][usize::from(scalar.is_signed())] };
        plain(&element_name(scalar, count), &format!("{kind}_{}", scalar.bits()), count)
    };
    let scalars = [Char, UChar, Short, UShort, Int, UInt, Long, ULong, Half, Float, Double];
    let numbers = scalars.into_iter().flat_map(|scalar| (1..=4).map(move |count| (scalar, count))).map(number);
    let object = |name: &str| {
        let wide = factory(&format!("{name}64"), format!("wideObject(rs, DataType.RS_{name})"));
        plain(name, &format!("RS_{name}"), 1) + &wide
    };
    let objects = ObjectKind::ALL.map(|kind| object(&kind.name()["rs_".len()..].to_uppercase()));
    let graphics = ["MESH", "PROGRAM_FRAGMENT", "PROGRAM_VERTEX", "PROGRAM_RASTER", "PROGRAM_STORE", "FONT"]
        .map(|name| plain(name, &format!("RS_{name}"), 1));
    let others = ["BOOLEAN", "MATRIX_2X2", "MATRIX_3X3", "MATRIX_4X4"].map(|name| plain(name, name, 1));
    let second_name = [plain("MATRIX4X4", "MATRIX_4X4", 1)];
    let pixels = [
        ("A_8", "8", "A"),
        ("RGB_565", "5_6_5", "RGB"),
        ("RGB_888", "8", "RGB"),
        ("RGBA_5551", "5_5_5_1", "RGBA"),
        ("RGBA_4444", "4_4_4_4", "RGBA"),
        ("RGBA_8888", "8", "RGBA"),
        ("YUV", "8", "YUV"),
    ];
    let pixel =
        |(name, ty, kind)| factory(name, format!("createPixel(rs, DataType.UNSIGNED_{ty}, DataKind.PIXEL_{kind})"));
    numbers.chain(objects).chain(graphics).chain(others).chain(second_name).chain(pixels.map(pixel)).collect()
}

fn samplers() -> String {
    let pairs = ["CLAMP", "WRAP", "MIRRORED_REPEAT"]
        .map(|wrap| ["NEAREST", "LINEAR", "LINEAR_MIP_LINEAR"].map(|filter| (wrap, filter)));
    let factory = |(wrap, filter): &(&str, &str)| {
        method(
            &format!("static Sampler {wrap}_{filter}(RenderScript rs)"),
            &format!("return of(rs, Value.{filter}, Value.{wrap})"),
        )
    };
    pairs.iter().flatten().map(factory).collect()
}

fn array_copies() -> String {
    let shapes = [
        ("", "", "whole(this)"),
        ("1DRange", "int first, int count, ", "line(this, first, count)"),
        ("2DRange", "int x, int y, int width, int height, ", "of(this, x, y, 0, width, height, 1)"),
        (
            "3DRange",
            "int x, int y, int z, int width, int height, int depth, ",
            "of(this, x, y, z, width, height, depth)",
        ),
    ];
    let mut text = String::new();
    for (index, (shape, parameters, cells)) in shapes.into_iter().enumerate() {
        let ways = [
            ("From", "write", true),
            ("To", "read", true),
            ("FromUnchecked", "write", false),
            ("ToUnchecked", "read", false),
        ];
        for (way, verb, checks) in &ways[..[3, 4, 2, 2][index]] {
            for array in ["Object", "byte[]", "short[]", "int[]", "float[]"] {
                text += &method(
                    &format!("void copy{shape}{way}({parameters}{array} array)"),
                    &format!("Box.{cells}.{verb}(array, {checks})"),
                );
            }
        }
    }
    text
}

fn blend_mode(mode: &str) -> String {
    let head = format!("void forEach{mode}(Allocation source, Allocation destination");
    let launch = format!("values -> forEach{mode}((Allocation) values[0], (Allocation) values[1])");
    method(&format!("{head})"), &format!("blend(Mode.{mode}, source, destination, null)"))
        + &method(
            &format!("{head}, LaunchOptions options)"),
            &format!("blend(Mode.{mode}, source, destination, options)"),
        )
        + &method(&format!("KernelID getKernelID{mode}()"), &format!("return kernelId(\"{mode}\", 1, {launch})"))
}

/// They are declared in each public class, as Kotlin cannot call what a hidden class declares.
fn window_filter() -> String {
    let methods = [
        ("void setInput(Allocation allocation)", "takeInput(allocation)"),
        ("void forEach(Allocation output)", "filter(output, null)"),
        ("void forEach(Allocation output, LaunchOptions options)", "filter(output, options)"),
        ("KernelID getKernelID()", "return filterId()"),
        ("FieldID getFieldID_Input()", "return inputId()"),
    ];
    methods.map(|(head, statement)| method(head, statement)).concat()
}

fn matrix(size: &str) -> String {
    let methods = [
        ("M()", "super(N)"),
        ("M(float[] numbers)", "this();\n        loadNumbers(numbers)"),
        ("float[] getArray()", "return numbers"),
        ("float get(int column, int row)", "return numbers[column * size + row]"),
        ("void set(int column, int row, float value)", "numbers[column * size + row] = value"),
        ("void loadIdentity()", "loadDiagonal()"),
        ("void load(M source)", "loadCorner(source)"),
        ("void loadMultiply(M left, M right)", "loadProduct(left, right)"),
        ("void multiply(M right)", "loadProduct(this, right)"),
        ("void transpose()", "swapAxes()"),
    ];
    let class = format!("Matrix{size}f");
    let sized = |(head, statement): (&str, &str)| {
        method(
            &head.replace("M(", &format!("{class}(")).replace("M ", &format!("{class} ")),
            &statement.replace("(N)", &format!("({size})")),
        )
    };
    methods.map(sized).concat()
}

fn convolution(size: usize) -> (String, String) {
    let name = format!("ScriptIntrinsicConvolve{size}x{size}");
    let start = [format!("super(rs, element, {size});")];
    let members = [
        block(1, &format!("private {name}(RenderScript rs, Element element)"), &start),
        method(
            &format!("static {name} create(RenderScript rs, Element element)"),
            &format!("return new {name}(rs, checkPixel(element, true))"),
        ),
        method("void setCoefficients(float[] rows)", "setWindow(rows)"),
        window_filter(),
    ];
    let comment = "/** Sums each pixel's neighbours with weights, which are given row after row. Edges repeat. */";
    (name.clone(), format!("{comment}\npublic final class {name} extends Convolution {{{}}}\n", members.concat()))
}

fn vector(primitive: &str, count: usize) -> (String, String) {
    let name = format!("{}{count}", capitalized(primitive));
    let components = &["x", "y", "z", "w"][..count];
    let parameters: Vec<String> = components.iter().map(|own| format!("{primitive} {own}")).collect();
    let assignments: Vec<String> = components.iter().map(|own| format!("this.{own} = {own};")).collect();
    let fields: String = parameters.iter().map(|field| format!("    public {field};\n")).collect();
    let full = block(1, &format!("public {name}({})", parameters.join(", ")), &assignments);
    (name.clone(), format!("public class {name} {{\n{fields}\n    public {name}() {{}}\n{full}}}\n"))
}

fn exception(kind: &str) -> (String, String) {
    let name = format!("RS{kind}Exception");
    let base = if kind == "Runtime" { "RuntimeException" } else { "RSRuntimeException" };
    let version = "    private static final long serialVersionUID = 1;\n";
    let made = method(&format!("{name}(String message)"), "super(message)");
    (name.clone(), format!("public class {name} extends {base} {{\n{version}{made}}}\n"))
}

fn constants(plan: &Plan) -> (String, String) {
    let own = [
        ("TABLE_VERSION", library::TABLE_VERSION as usize),
        ("FIRST_ARGUMENT", lanewise_vectorize::abi::FIRST_ARGUMENT),
        ("FIRST_FREE_HANDLE", abi::FIRST_FREE_HANDLE as usize),
        ("SHORT_OFFSET_BITS", abi::offset_bits(4) as usize),
        ("FIELD_HAS_MIPMAPS", Field::HasMipmaps as usize),
        ("FIELD_SLICE_ROWS", Field::SliceRows as usize),
        ("FIELD_HAS_FACES", Field::HasFaces as usize),
    ];
    let numbers =
        own.map(|(name, value)| (name.to_owned(), value)).into_iter().chain(lanewise_rs_c_host::host_constants());
    let declarations = [
        format!("String LIBRARY = \"{}\"", plan.library),
        format!("String WINDOW_LIBRARY = \"{}\"", plan.window_library()),
        format!("boolean HAS_WINDOW_LIBRARY = {}", plan.has_window_library),
        format!("boolean HAS_DEBUG_CHECKS = {}", plan.checks == Checks::AlsoReported),
    ];
    let declarations = declarations.into_iter().chain(numbers.map(|(name, value)| format!("int {name} = {value}")));
    let lines: String = declarations.map(|declaration| format!("    static final {declaration};\n")).collect();
    let head = "/** What the native libraries and the run time agree on. */\nfinal class Abi {";
    ("Abi".into(), format!("{head}\n{lines}\n    private Abi() {{}}\n}}\n"))
}
