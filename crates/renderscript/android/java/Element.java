package lanewise.renderscript;

import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/** The type of one cell. */
public class Element extends BaseObj {
    public enum DataType {
        NONE(0, 0), FLOAT_16(1, 2), FLOAT_32(2, 4), FLOAT_64(3, 8),
        SIGNED_8(4, 1), SIGNED_16(5, 2), SIGNED_32(6, 4), SIGNED_64(7, 8),
        UNSIGNED_8(8, 1), UNSIGNED_16(9, 2), UNSIGNED_32(10, 4), UNSIGNED_64(11, 8), BOOLEAN(12, 1),
        UNSIGNED_5_6_5(13, 2), UNSIGNED_5_5_5_1(14, 2), UNSIGNED_4_4_4_4(15, 2),
        MATRIX_4X4(16, 64), MATRIX_3X3(17, 36), MATRIX_2X2(18, 16),
        RS_ELEMENT(1000, 4), RS_TYPE(1001, 4), RS_ALLOCATION(1002, 4), RS_SAMPLER(1003, 4), RS_SCRIPT(1004, 4),
        /** The objects of the graphics API do not exist, so such cells stay null. */
        RS_MESH(1005, 4), RS_PROGRAM_FRAGMENT(1006, 4), RS_PROGRAM_VERTEX(1007, 4), RS_PROGRAM_RASTER(1008, 4),
        RS_PROGRAM_STORE(1009, 4), RS_FONT(1010, 4);

        final int id;
        final int bytes;

        DataType(int id, int bytes) {
            this.id = id;
            this.bytes = bytes;
        }

        boolean isNumber() {
            return this != NONE && id <= BOOLEAN.id;
        }

        boolean isPacked() {
            return id >= UNSIGNED_5_6_5.id && id <= UNSIGNED_4_4_4_4.id;
        }

        boolean isObject() {
            return id >= RS_ELEMENT.id;
        }
    }

    public enum DataKind {
        USER(0, 1), PIXEL_L(7, 1), PIXEL_A(8, 1), PIXEL_LA(9, 2), PIXEL_RGB(10, 3), PIXEL_RGBA(11, 4),
        PIXEL_DEPTH(12, 2), PIXEL_YUV(13, 1);

        final int id;
        final int channels;

        DataKind(int id, int channels) {
            this.id = id;
            this.channels = channels;
        }
    }

    private static final class Member {
        final Element element;
        final String name;
        final int count;
        final int offset;

        Member(Element element, String name, int count, int offset) {
            this.element = element;
            this.name = name;
            this.count = count;
            this.offset = offset;
        }

        @Override
        public boolean equals(Object object) {
            Member other = (Member) object;
            return element.equals(other.element) && name.equals(other.name) && count == other.count;
        }

        @Override
        public int hashCode() {
            return name.hashCode();
        }
    }

    /** Makes a struct, with each member right after the one before. A name that starts with # is padding. */
    public static class Builder {
        private final RenderScript rs;
        private final List<Member> members = new ArrayList<>();
        private int bytes;
        private boolean followsVectorOfThree;

        public Builder(RenderScript rs) {
            this.rs = rs;
        }

        public Builder add(Element element, String name) {
            return add(element, name, 1);
        }

        public Builder add(Element element, String name, int arraySize) {
            if (arraySize < 1 || bytes + (long) element.bytes * arraySize > Abi.MAX_ALLOCATION_BYTES) {
                throw new RSIllegalArgumentException("The member " + name + " cannot have " + arraySize + " items");
            }
            // The SDK's classes name the fourth place of such a vector, which its size already counts.
            boolean isCounted = followsVectorOfThree && name.startsWith("#padding_");
            followsVectorOfThree = !isCounted && element.vectorSize == 3;
            if (!isCounted) {
                members.add(new Member(element, name, arraySize, bytes));
                bytes += element.bytes * arraySize;
            }
            return this;
        }

        public Element create() {
            return new Element(rs, DataType.NONE, DataKind.USER, 1, bytes, new ArrayList<>(members));
        }
    }

    /** The size of an object in 64-bit bitcode. Its handle is in the first four bytes. */
    static final int WIDE_OBJECT_BYTES = 32;

    private final DataType type;
    private final DataKind kind;
    private final int vectorSize;
    private final int bytes;
    private final List<Member> membersAndPadding;
    private final List<Member> members = new ArrayList<>(0);

    private Element(RenderScript rs, DataType type, DataKind kind, int vectorSize, int bytes, List<Member> membersAndPadding) {
        super(rs);
        this.type = type;
        this.kind = kind;
        this.vectorSize = vectorSize;
        this.bytes = bytes;
        this.membersAndPadding = membersAndPadding;
        for (Member member : membersAndPadding) {
            if (!member.name.startsWith("#")) {
                members.add(member);
            }
        }
    }

    /** A context has one of each, so apps may compare them with {@code ==}. */
    private static Element cached(RenderScript rs, DataType type, DataKind kind, int vectorSize, int bytes) {
        Element made = new Element(rs, type, kind, vectorSize, bytes, Collections.emptyList());
        Element earlier = rs.elements.putIfAbsent(made, made);
        return earlier == null ? made : earlier;
    }

    private static Element plain(RenderScript rs, DataType type, DataKind kind, int vectorSize) {
        int places = type.isPacked() ? 1 : vectorSize == 3 ? 4 : vectorSize;
        return cached(rs, type, kind, vectorSize, places * type.bytes);
    }

    static Element of(RenderScript rs, DataType type, int vectorSize) {
        return plain(rs, type, DataKind.USER, vectorSize);
    }

    /** `lanewise android` sends a library's calls to the methods that end in 64 if its scripts are 64-bit bitcode. */
    private static Element wideObject(RenderScript rs, DataType type) {
        return cached(rs, type, DataKind.USER, 1, WIDE_OBJECT_BYTES);
    }

    /** A cell of which only the size is known. */
    static Element opaque(RenderScript rs, int bytes) {
        return cached(rs, DataType.NONE, DataKind.USER, 1, bytes);
    }

    public static Element createVector(RenderScript rs, DataType type, int size) {
        if (size < 2 || size > 4 || !type.isNumber()) {
            throw new RSIllegalArgumentException("There is no vector of " + size + " " + type);
        }
        return of(rs, type, size);
    }

    public static Element createPixel(RenderScript rs, DataType type, DataKind kind) {
        DataKind needed = type == DataType.UNSIGNED_5_6_5 ? DataKind.PIXEL_RGB
                : type.isPacked() ? DataKind.PIXEL_RGBA
                : type == DataType.UNSIGNED_16 ? DataKind.PIXEL_DEPTH
                : type == DataType.UNSIGNED_8 ? kind : null;
        if (kind == DataKind.USER || kind != needed) {
            throw new RSIllegalArgumentException("There is no " + kind + " of " + type);
        }
        return plain(rs, type, kind, kind.channels);
    }

    // @elements

    public int getBytesSize() {
        return bytes;
    }

    public int getVectorSize() {
        return vectorSize;
    }

    public DataType getDataType() {
        return type;
    }

    public DataKind getDataKind() {
        return kind;
    }

    /** Whether a member is itself a struct. */
    public boolean isComplex() {
        for (Member member : members) {
            if (member.element.type == DataType.NONE) {
                return true;
            }
        }
        return false;
    }

    public int getSubElementCount() {
        return members.size();
    }

    private Member member(int index) {
        if (index < 0 || index >= members.size()) {
            throw new RSIllegalArgumentException(this + " has no member " + index);
        }
        return members.get(index);
    }

    public Element getSubElement(int index) {
        return member(index).element;
    }

    public String getSubElementName(int index) {
        return member(index).name;
    }

    public int getSubElementArraySize(int index) {
        return member(index).count;
    }

    public int getSubElementOffsetBytes(int index) {
        return member(index).offset;
    }

    /** Where {@code packedBytes} for a member go. Here padding has numbers too, as the SDK's classes count it. */
    int offsetOfPacked(int number, int packedBytes) {
        if (number < 0 || number >= membersAndPadding.size()) {
            throw new RSIllegalArgumentException(this + " has no member " + number);
        }
        Member member = membersAndPadding.get(number);
        int size = member.element.bytes * member.count;
        int unusedPlace = member.element.vectorSize == 3 ? member.element.type.bytes : 0;
        if (packedBytes != size && packedBytes != size - unusedPlace) {
            throw new RSIllegalArgumentException("The member " + member.name + " has " + size + " bytes, not " + packedBytes);
        }
        return member.offset;
    }

    /** Kinds do not matter, except within structs, which must be equal. */
    public boolean isCompatible(Element other) {
        return type == DataType.NONE ? equals(other) : hasLayoutOf(other);
    }

    /** Kinds and the names of members do not matter. */
    boolean hasLayoutOf(Element other) {
        boolean isAlike = bytes == other.bytes && type == other.type && vectorSize == other.vectorSize
                && members.size() == other.members.size();
        for (int i = 0; isAlike && i < members.size(); i++) {
            Member own = members.get(i);
            Member theirs = other.members.get(i);
            isAlike = own.offset == theirs.offset && own.count == theirs.count && own.element.hasLayoutOf(theirs.element);
        }
        return isAlike;
    }

    /** As the cell of a kernel. One that is all padding, such as a union, takes whatever has its size. */
    boolean accepts(Element given) {
        return type == DataType.NONE && members.isEmpty() ? bytes == given.bytes : hasLayoutOf(given);
    }

    boolean holdsObjects() {
        for (Member member : members) {
            if (member.element.holdsObjects()) {
                return true;
            }
        }
        return type.isObject();
    }

    @Override
    public boolean equals(Object object) {
        if (!(object instanceof Element)) {
            return false;
        }
        Element other = (Element) object;
        return kind == other.kind && hasLayoutOf(other) && members.equals(other.members);
    }

    @Override
    public int hashCode() {
        return 31 * bytes + type.id;
    }

    @Override
    public String toString() {
        return type == DataType.NONE ? "a struct of " + bytes + " bytes" : type + (vectorSize > 1 ? " x " + vectorSize : "");
    }

    /** Elements are values, and an app cannot tell who else uses an equal one: so this one stays usable. */
    @Override
    public void destroy() {}

    @Override
    Slot makeSlot() {
        return describe(Slot.blankFields(), this);
    }

    /** Adds this element's part to the fields of an element, a type or an adapter, and gives them a handle. */
    Slot describe(int[] fields, Object owner) {
        return addMembers(Heap.add(new Slot(withOwnFields(fields), null), owner));
    }

    /** The same for an allocation, which also gets its memory. */
    Slot allocate(int[] fields, Object owner) {
        return addMembers(Heap.allocate(withOwnFields(fields), owner));
    }

    /** Gives a slot of this element other sizes and another address. */
    void redescribe(Slot slot, int[] fields) {
        fields[Abi.FIELD_FIRST_MEMBER] = slot.fields[Abi.FIELD_FIRST_MEMBER];
        System.arraycopy(withOwnFields(fields), 0, slot.fields, 0, fields.length);
        Heap.describe(slot);
    }

    private int[] withOwnFields(int[] fields) {
        fields[Abi.FIELD_ELEMENT_BYTES] = bytes;
        fields[Abi.FIELD_DATA_TYPE] = type.id;
        fields[Abi.FIELD_DATA_KIND] = kind.id;
        fields[Abi.FIELD_VECTOR_SIZE] = vectorSize;
        fields[Abi.FIELD_MEMBER_COUNT] = members.size();
        return fields;
    }

    private Slot addMembers(Slot slot) {
        Slot next = null;
        for (int i = members.size() - 1; i >= 0; i--) {
            next = describeMember(members.get(i), next);
        }
        if (next != null) {
            slot.links.add(next);
            slot.fields[Abi.FIELD_FIRST_MEMBER] = next.handle;
            Heap.describe(slot);
        }
        return slot;
    }

    private static Slot describeMember(Member member, Slot next) {
        byte[] text = member.name.getBytes(StandardCharsets.UTF_8);
        Slot name = Heap.allocate(Slot.fieldsOfBytes(text.length + 1), null);
        name.data.part(0, text.length).put(text);
        int[] fields = Slot.blankFields();
        fields[Abi.FIELD_NEXT_MEMBER] = next == null ? 0 : next.handle;
        fields[Abi.FIELD_MEMBER_OFFSET] = member.offset;
        fields[Abi.FIELD_MEMBER_ARRAY_SIZE] = member.count;
        fields[Abi.FIELD_MEMBER_NAME] = name.handle;
        Slot slot = member.element.describe(fields, null);
        slot.isExposed = true;
        Collections.addAll(slot.links, name, next);
        return slot;
    }
}
