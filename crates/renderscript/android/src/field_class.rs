//! `ScriptField_S`: a struct's Java twin, its element, and an allocation of it.

use lanewise_renderscript::{DataType, TypeKind};

use crate::values::{Site, block, element, field_class, java_type, members, method, packed};

const TEMPLATE: &str = include_str!("../java/ScriptField.template");

/// The name and the text, if Java can hold the struct.
pub fn class(ty: &DataType) -> Option<(String, String)> {
    let (TypeKind::Struct(body), _) = (&ty.kind, java_type(ty)?) else { return None };
    let mut fields = format!("        public static final int sizeof = {};\n\n", ty.bytes);
    let mut accessors = String::new();
    let mut initial = Vec::new();
    let mut written = Vec::new();
    let mut parts = Vec::new();
    let mut end = 0;
    let padding = |bytes: u32| (bytes > 0).then(|| format!("builder.add(Element.U8(rs), \"#\", {bytes});"));
    for (member, name) in members(body) {
        let class = java_type(&member.ty)?;
        let mut inner = &member.ty;
        let mut count = 1;
        while let TypeKind::Array(item, length) = &inner.kind {
            inner = item;
            count *= length;
        }
        fields += &format!("        public {class} {name};\n");
        initial.extend(Site::new(&member.ty, format!("this.{name}"), 0).initialize());
        written.extend(Site::new(&member.ty, format!("item.{name}"), format!("at + {}", member.offset)).write());
        parts.extend(padding(member.offset.checked_sub(end)?));
        parts.push(format!("builder.add({}, \"{name}\", {count});", element(inner)?));
        end = member.offset + member.ty.bytes;

        let mut lines = packed(&member.ty, "value");
        lines.push(format!("item(index).{name} = value;"));
        lines.push(format!("if (copyNow) packer.copyTo(mAllocation, index, {});", member.offset));
        accessors += &block(1, &format!("public void set_{name}(int index, {class} value, boolean copyNow)"), &lines);
        accessors += &method(&format!("{class} get_{name}(int index)"), &format!("return item(index).{name}"));
    }
    parts.insert(0, "Element.Builder builder = new Element.Builder(rs);".into());
    parts.extend(padding(ty.bytes - end).into_iter().chain(["return builder.create();".into()]));
    let own = [
        format!("    public static class Item {{\n{fields}{}    }}\n", block(2, "public Item()", &initial)),
        block(1, "public static Element createElement(RenderScript rs)", &parts),
        block(1, "static void write(Packer packer, int at, Item item)", &written),
        accessors,
    ];
    let name = field_class(body);
    Some((name.clone(), TEMPLATE.replace("ScriptField_S", &name).replace("    // @members\n", &own.concat())))
}
