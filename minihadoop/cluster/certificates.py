"""A cluster's own certificate authority."""

import ipaddress
import os
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from minihadoop.cluster.files import write_file
from minihadoop.common.config.root import TlsFiles

_LIFETIME = timedelta(days=3650)
_CLOCK_SLACK = timedelta(days=1)
_PEM = serialization.Encoding.PEM


class Authority:
    def __init__(self, file: Path) -> None:
        """Load the authority's key and certificate from `file`, making them on first use."""
        if not file.exists():
            write_file(file, _new_authority(), keep=True)
        key = serialization.load_pem_private_key(file.read_bytes(), None)
        assert isinstance(key, ec.EllipticCurvePrivateKey)
        self._key = key
        self._certificate = x509.load_pem_x509_certificate(file.read_bytes())

    def write_trust(self, folder: Path) -> None:
        """Let the holder of `folder` recognise the cluster's machines."""
        pem = self._certificate.public_bytes(_PEM)
        write_file(TlsFiles.in_folder(folder).authority, pem, mode=0o644)

    def write_identity(self, folder: Path, host: str) -> None:
        """Let the holder of `folder` serve as `host`."""
        key = _new_key()
        issuer = x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key())
        certificate = (
            _draft(_name("minihadoop host"), self._certificate.subject, key, is_authority=False)
            .add_extension(x509.SubjectAlternativeName([_host_name(host)]), critical=False)
            .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
            .add_extension(issuer, critical=False)
            .sign(self._key, hashes.SHA256())
        )
        files = TlsFiles.in_folder(folder)
        write_file(files.key, _key_pem(key))
        write_file(files.certificate, certificate.public_bytes(_PEM), mode=0o644)


def write_shared_identity(certificate_file: Path, key_file: Path, hosts: Iterable[str]) -> None:
    """A certificate that is its own authority, for servers and clients that trust only each other.

    The key's file holds the certificate too, so that of several writers at once one wins whole.
    """
    if not key_file.exists():
        key, name = _new_key(), _name(f"minihadoop daemons {os.urandom(4).hex()}")
        uses = [ExtendedKeyUsageOID.SERVER_AUTH, ExtendedKeyUsageOID.CLIENT_AUTH]
        certificate = (
            _draft(name, name, key, is_authority=True)
            .add_extension(x509.SubjectAlternativeName(map(_host_name, hosts)), critical=False)
            .add_extension(x509.ExtendedKeyUsage(uses), critical=False)
            .sign(key, hashes.SHA256())
        )
        write_file(key_file, _key_pem(key) + certificate.public_bytes(_PEM), keep=True)
    certificate = x509.load_pem_x509_certificate(key_file.read_bytes())
    write_file(certificate_file, certificate.public_bytes(_PEM), mode=0o644)


def _new_authority() -> bytes:
    key, name = _new_key(), _name(f"minihadoop authority {os.urandom(4).hex()}")
    certificate = _draft(name, name, key, is_authority=True).sign(key, hashes.SHA256())
    return _key_pem(key) + certificate.public_bytes(_PEM)


def _draft(
    subject: x509.Name, issuer: x509.Name, key: ec.EllipticCurvePrivateKey, *, is_authority: bool
) -> x509.CertificateBuilder:
    now = datetime.now(UTC)
    usage = x509.KeyUsage(
        digital_signature=True,
        key_cert_sign=is_authority,
        crl_sign=is_authority,
        content_commitment=False,
        key_encipherment=False,
        data_encipherment=False,
        key_agreement=False,
        encipher_only=False,
        decipher_only=False,
    )
    return (
        x509.CertificateBuilder()
        .subject_name(subject)
        .issuer_name(issuer)
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(now - _CLOCK_SLACK)
        .not_valid_after(now + _LIFETIME)
        .add_extension(x509.BasicConstraints(is_authority, None), critical=True)
        .add_extension(usage, critical=True)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
    )


def _new_key() -> ec.EllipticCurvePrivateKey:
    return ec.generate_private_key(ec.SECP256R1())


def _key_pem(key: ec.EllipticCurvePrivateKey) -> bytes:
    return key.private_bytes(_PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())


def _name(text: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, text)])


def _host_name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host)
