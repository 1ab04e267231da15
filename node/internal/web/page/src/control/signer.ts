// Decrypts the control key and signs commands, in the encodings of the Go package node/controlkey. The page encodes a
// command itself, from the fields that it displayed, so that no server can obtain a signature of anything else.

import { p256 } from "@noble/curves/nist.js";
import { sha256 } from "@noble/hashes/sha2.js";
import { concatBytes, utf8ToBytes } from "@noble/hashes/utils.js";
import { Decrypter } from "age-encryption";
import { decode, encode } from "cborg";
import type { ControlKey, Decision, ItemDetails, Prompt, RunDraft } from "../node/types";

/** A ciphertext comes from another cell, which must not choose a higher work factor for scrypt. */
const maxWorkFactor = 18;

/** Returns the private scalar of key. It blocks the page for about a second. */
export async function decryptKey(key: ControlKey, passphrase: string): Promise<Uint8Array> {
  const ciphertext = Uint8Array.fromBase64(key.ciphertext);
  const workFactor = /^age-encryption\.org\/v1\n-> scrypt \S+ (\d+)\n/.exec(new TextDecoder().decode(ciphertext))?.[1];
  if (!(Number(workFactor) <= maxWorkFactor)) throw new Error("the control key is corrupt");
  const decrypter = new Decrypter();
  decrypter.addPassphrase(passphrase);
  const plaintext = await decrypter.decrypt(ciphertext).catch((cause: Error) => {
    const isMismatch = cause.message.includes("no identity matched");
    throw new Error(isMismatch ? "the passphrase is wrong" : `decrypting the control key failed: ${cause.message}`);
  });
  const [signingKey]: [Uint8Array] = decode(plaintext);
  if (p256.getPublicKey(signingKey, false).toBase64() !== key.public_key) {
    throw new Error("the control key's public half does not belong to its private half");
  }
  return signingKey;
}

function hashWithLabel(label: string, ...parts: Uint8Array[]): Uint8Array {
  return sha256(concatBytes(utf8ToBytes(`creatura/1/${label}\0`), ...parts));
}

/** Decodes a hash, or an id with a prefix such as "c-". */
function parseID(text: string): Uint8Array {
  return Uint8Array.fromHex(text.replace(/^[a-z]+-/, ""));
}

/** Returns a CBOR map with integer keys, without the fields that are undefined. */
function createStruct(fields: Record<number, unknown>): Map<number, unknown> {
  const definedFields = Object.entries(fields).filter(([, value]) => value !== undefined);
  return new Map(definedFields.map(([key, value]) => [Number(key), value]));
}

/** Returns the encoding of command followed by its signature, in base64. */
function appendSignature(signingKey: Uint8Array, label: string, command: Map<number, unknown>): string {
  const message = encode(command);
  const signature = p256.sign(hashWithLabel(`sign/${label}`, message), signingKey, { prehash: false, lowS: true });
  return concatBytes(message, signature).toBase64();
}

export function signAnswer(signingKey: Uint8Array, shown: ItemDetails, prompt: Prompt, decision: Decision): string {
  const promptID = parseID(prompt.id);
  // The CBOR of a prompt and of a decision has the same fields as their JSON.
  return appendSignature(
    signingKey,
    "control/answer",
    createStruct({
      1: parseID(shown.fleet),
      2: parseID(shown.cell),
      3: parseID(shown.self),
      4: promptID,
      5: hashWithLabel("prompt", encode({ ...prompt, id: promptID })),
      6: decision,
    }),
  );
}

/** The command names no commit, patch or dependency, so the run starts from HEAD of the target's clone. */
export function signRun(signingKey: Uint8Array, { prompt, command }: RunDraft): string {
  const nonce = parseID(command.nonce);
  return appendSignature(
    signingKey,
    "control/run",
    createStruct({
      1: parseID(command.fleet),
      2: parseID(command.from),
      3: nonce,
      4: hashWithLabel("run prompt", nonce, utf8ToBytes(prompt)),
      5: command.targets.map((target) => createStruct({ 1: parseID(target.cell), 2: target.repo, 3: target.tool })),
      6: command.arbiter,
      10: command.expires,
    }),
  );
}
