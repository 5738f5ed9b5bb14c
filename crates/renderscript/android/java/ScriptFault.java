package lanewise.renderscript;

/** What went wrong while a script ran, as opposed to a mistake in the call. */
final class ScriptFault extends RSRuntimeException {
    private static final long serialVersionUID = 1;

    ScriptFault(String message) {
        super(message);
    }
}
